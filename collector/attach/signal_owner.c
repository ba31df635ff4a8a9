#include "collector/attach/signal_owner.h"

#include "common/cleanup.h"
#include "common/text.h"

static const char *const setters[] = {"sigaction",  "signal",      "sigset",        "sigvec",
                                      "bsd_signal", "sysv_signal", "__sysv_signal", NULL};

/* libjvm is in lib/server, or on JDK 8 in jre/lib/amd64/server. */
static char *jdk_folder(const char *libjvm_path)
{
    char *folder = string_copy(libjvm_path), *last = NULL;
    for (char *next = folder; (next = strstr(next, "/lib/")); next++)
        last = next;
    if (last)
        last[1] = '\0';
    if (text_ends_with(folder, "/jre/"))
        folder[strlen(folder) - strlen("jre/")] = '\0';
    return folder;
}

/* An application may keep its own libraries in the JDK's folder, as in a jlink image. */
static bool is_part_of_jdk(const char *path, const char *jdk)
{
    static const char *const with_handlers[] = {"libjvm.so", "libjava.so", "libnio.so", "libnet.so",
                                                "libjsig.so"};
    for (size_t i = 0; i < COUNT_OF(with_handlers); i++)
        if (text_equals(path_base_name(path), with_handlers[i]))
            return text_starts_with(path, jdk);
    return false;
}

const char *signal_owner_find_rival(struct process *process)
{
    const struct mapping *libjvm =
        address_space_find(&process->space, process->jvm.library_address);
    if (!libjvm || !libjvm->binary)
        return "an unknown library";
    AUTO_FREE char *jdk = jdk_folder(libjvm->binary->path);
    array_for_each(range, &process->space.mappings.ranges) {
        const struct binary *binary = ((const struct mapping *)range->value)->binary;
        if (!binary || binary->path[0] != '/' || is_part_of_jdk(binary->path, jdk) ||
            strstr(binary->path, AGENT_LIBRARY))
            continue;
        address_space_find(&process->space, range->start);
        if (!binary->image || elf_image_imports_any(binary->image, setters))
            return path_base_name(binary->path);
    }
    return NULL;
}
