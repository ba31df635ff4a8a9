#include "agent/hotspot_quirks.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool hotspot_method_events_are_safe(const char *vm_name, const char *vm_version)
{
    if (!strstr(vm_name, "HotSpot") && !strstr(vm_name, "OpenJDK"))
        return true;
    /*
     * Posting CompiledMethodLoad could crash under class churn until 8u382 (JDK-8173361,
     * JDK-8305165) and, in later lines, until 17 (JDK-8212160, JDK-8245877, JDK-8268524).
     * JDK 8 gives its version as 25.UPDATE-bNN, and JDK 25 as 25.0.UPDATE+NN or 25+NN.
     */
    char *rest;
    long major = strtol(vm_version, &rest, 10);
    long minor = *rest == '.' ? strtol(rest + 1, &rest, 10) : 0;
    bool has_old_scheme = major <= 25 && (minor > 0 || strncmp(rest, "-b", 2) == 0);
    return has_old_scheme ? major == 25 && minor >= 382 : major >= 17;
}

static uint64_t exported_word(void *libjvm, const char *name)
{
    const uint64_t *word = dlsym(libjvm, name);
    return word ? *word : 0;
}

static uint64_t word_at(const char *entry, uint64_t offset)
{
    uint64_t word;
    memcpy(&word, entry + offset, sizeof(word));
    return word;
}

static const char *pointer_at(const char *entry, uint64_t offset)
{
    const char *pointer;
    memcpy(&pointer, entry + offset, sizeof(pointer));
    return pointer;
}

/* The entry of an exported table for the flag type, and for `field` of it unless that is NULL. */
static const char *find_flag_entry(void *libjvm, const char *field)
{
    const char *const *table = dlsym(libjvm, field ? "gHotSpotVMStructs" : "gHotSpotVMTypes");
    uint64_t stride = exported_word(libjvm, field ? "gHotSpotVMStructEntryArrayStride"
                                                  : "gHotSpotVMTypeEntryArrayStride");
    uint64_t type_at = exported_word(libjvm, field ? "gHotSpotVMStructEntryTypeNameOffset"
                                                   : "gHotSpotVMTypeEntryTypeNameOffset");
    uint64_t field_at = exported_word(libjvm, "gHotSpotVMStructEntryFieldNameOffset");
    if (!table || !*table || !stride)
        return NULL;
    const char *type;
    for (const char *entry = *table; (type = pointer_at(entry, type_at)); entry += stride)
        if ((strcmp(type, "JVMFlag") == 0 || strcmp(type, "Flag") == 0) &&
            (!field || strcmp(pointer_at(entry, field_at), field) == 0))
            return entry;
    return NULL;
}

static void set_flag_if_default(void *libjvm, const char *wanted)
{
    enum {
        ORIGIN_MASK = 15,
        ORIGIN_DEFAULT = 0
    };
    const char *type = find_flag_entry(libjvm, NULL), *list = find_flag_entry(libjvm, "flags");
    const char *name = find_flag_entry(libjvm, "_name"), *value = find_flag_entry(libjvm, "_addr");
    const char *bits = find_flag_entry(libjvm, "_flags");
    uint64_t offset_at = exported_word(libjvm, "gHotSpotVMStructEntryOffsetOffset");
    uint64_t address_at = exported_word(libjvm, "gHotSpotVMStructEntryAddressOffset");
    uint64_t size_at = exported_word(libjvm, "gHotSpotVMTypeEntrySizeOffset");
    if (!type || !list || !name || !value || !bits || !offset_at || !address_at || !size_at)
        return;

    const char *flag = pointer_at(pointer_at(list, address_at), 0), *flag_name;
    for (; (flag_name = pointer_at(flag, word_at(name, offset_at)));
         flag += word_at(type, size_at)) {
        if (strcmp(flag_name, wanted) != 0)
            continue;
        if ((flag[word_at(bits, offset_at)] & ORIGIN_MASK) == ORIGIN_DEFAULT)
            *(bool *)pointer_at(flag, word_at(value, offset_at)) = true;
        return;
    }
}

void hotspot_enable_debug_non_safepoints(jvmtiEnv *jvmti)
{
    /* A program that embeds the JVM need not have loaded it into the global scope. */
    Dl_info library;
    if (!dladdr((void *)(*jvmti)->GetPhase, &library))
        return;
    void *libjvm = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!libjvm)
        return;
    set_flag_if_default(libjvm, "DebugNonSafepoints");
    dlclose(libjvm);
}
