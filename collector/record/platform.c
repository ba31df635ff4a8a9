#include "collector/record/platform.h"

#include <pwd.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "common/buffer.h"
#include "common/cleanup.h"
#include "common/text.h"
#include "result/vocabulary.h"

/* Records what follows `separator` on the first line that starts with `label`. */
static void record_line(struct recorder *recorder, const char *key, const char *path,
                        const char *label, char separator)
{
    CLEANUP(fclosep) FILE *file = fopen(path, "re");
    char line[256];
    while (file && fgets(line, sizeof(line), file)) {
        char *value = strchr(line, separator);
        if (!value || !text_starts_with(line, label))
            continue;
        value += 1 + strspn(value + 1, " \"");
        value[strcspn(value, "\"\n")] = '\0';
        recorder_add_fact(recorder, WHOLE_COLLECTION, key, value);
        return;
    }
}

void platform_record(struct recorder *recorder)
{
    struct utsname system;
    if (uname(&system) == 0) {
        recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_HOST, system.nodename);
        recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_KERNEL, system.release);
    }
    const struct passwd *user = getpwuid(geteuid());
    AUTO_FREE char *user_name = user ? string_copy(user->pw_name) : string_format("%u", geteuid());
    AUTO_FREE char *cpu_count = string_format("%d", get_nprocs());
    recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_USER, user_name);
    recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_CPU_COUNT, cpu_count);
    record_line(recorder, FACT_OS, "/etc/os-release", "PRETTY_NAME", '=');
    record_line(recorder, FACT_CPU_MODEL, "/proc/cpuinfo", "model name", ':');
}

char *command_text(char *const *arguments)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_@%+=:,./-";
    struct buffer text = {0};
    for (; *arguments; arguments++) {
        const char *word = *arguments;
        bool needs_quotes = !word[0] || word[strspn(word, plain)];
        buffer_printf(&text, "%s%s", text.size ? " " : "", needs_quotes ? "'" : "");
        for (; *word; word++)
            buffer_printf(&text, *word == '\'' ? "'\\'%c" : "%c", *word);
        buffer_append_text(&text, needs_quotes ? "'" : "");
    }
    return buffer_take_text(&text);
}
