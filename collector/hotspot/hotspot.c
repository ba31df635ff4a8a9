#include "collector/hotspot/blob.h"
#include "collector/hotspot/method.h"
#include "common/hash.h"

enum {
    MAX_FLAGS = 1 << 13,
    MAX_FLAG_NAME = 96,
    MAX_COMMAND = 1024
};

struct hotspot *hotspot_create(const struct jvm_library *library, const struct code_map *code_map,
                               struct error *error)
{
    struct vm_layout layout;
    if (!vm_layout_init(&layout, library, error))
        return NULL;
    struct hotspot *jvm = NEW(struct hotspot);
    jvm->library = *library;
    jvm->memory = library->memory;
    jvm->code_map = code_map;
    jvm->names = code_map->names;
    jvm->layout = layout;
    /* JDK 8's HotSpot calls itself 25. */
    jvm->version = layout.single_heap.size ? 8 : jvm_static(jvm, layout.major_version);
    code_map_init(&jvm->stubs, jvm->names);
    hotspot_refresh(jvm);
    return jvm;
}

void hotspot_destroy(struct hotspot *jvm)
{
    blobs_deinit(jvm);
    methods_deinit(jvm);
    range_list_deinit(&jvm->codelets, free);
    code_map_deinit(&jvm->stubs);
    map_deinit_values(&jvm->flags);
    free(jvm->heap_shape);
    free(jvm);
}

unsigned hotspot_feature_version(const struct hotspot *jvm)
{
    return jvm->version;
}

static char *read_static_string(struct hotspot *jvm, struct vm_field field)
{
    char text[MAX_COMMAND];
    return target_read_string(jvm->memory, jvm_static(jvm, field), text, sizeof(text))
               ? string_copy(text)
               : NULL;
}

char *hotspot_release(struct hotspot *jvm)
{
    return read_static_string(jvm, jvm->layout.release);
}

char *hotspot_java_command(struct hotspot *jvm)
{
    return read_static_string(jvm, jvm->layout.java_command);
}

static void index_flags(struct hotspot *jvm)
{
    const struct vm_layout *layout = &jvm->layout;
    uint64_t flag = jvm_static(jvm, layout->flags), count = jvm_static(jvm, layout->flag_count);
    char name[MAX_FLAG_NAME];
    for (uint64_t i = 0; i < MIN(count, (uint64_t)MAX_FLAGS); i++, flag += layout->flag_size.place)
        if (target_read_string(jvm->memory, jvm_read(jvm, flag, layout->flag_name), name,
                               sizeof(name)))
            free(map_put(&jvm->flags, hash_bytes(name, strlen(name)),
                         alloc_copy(&flag, sizeof(flag))));
}

static const uint64_t *find_flag(struct hotspot *jvm, const char *name)
{
    if (jvm->flags.count == 0)
        index_flags(jvm);
    return map_get(&jvm->flags, hash_bytes(name, strlen(name)));
}

enum flag_origin {
    ORIGIN_DEFAULT,
    ORIGIN_COMMAND_LINE,
    ORIGIN_MASK = 15
};

static unsigned flag_origin(struct hotspot *jvm, const uint64_t *flag)
{
    return flag ? target_read_uint(jvm->memory, *flag + jvm->layout.flag_origin.place, 1) &
                      ORIGIN_MASK
                : ORIGIN_DEFAULT;
}

bool hotspot_flag_is_from_command_line(struct hotspot *jvm, const char *name)
{
    return flag_origin(jvm, find_flag(jvm, name)) == ORIGIN_COMMAND_LINE;
}

enum flag_state hotspot_flag(struct hotspot *jvm, const char *name, bool *is_default)
{
    const uint64_t *flag = find_flag(jvm, name);
    if (is_default)
        *is_default = flag_origin(jvm, flag) == ORIGIN_DEFAULT;
    uint8_t value;
    if (!flag ||
        !target_read(jvm->memory, jvm_read(jvm, *flag, jvm->layout.flag_address), &value, 1))
        return FLAG_ABSENT;
    return value ? FLAG_ON : FLAG_OFF;
}

uint32_t jvm_unpack(const struct hotspot *jvm, struct cursor *in)
{
    enum {
        HIGH_CODES = 64,
        HIGH_BITS = 6,
        MAX_BYTES = 5
    };
    /* From JDK 20 on the byte 0 is never used. The tables do not tell. */
    unsigned excluded = jvm->version >= 20;
    uint32_t sum = 0;
    for (unsigned i = 0; i < MAX_BYTES; i++) {
        uint8_t byte = cursor_u8(in);
        in->failed |= byte < excluded;
        sum += (uint32_t)(byte - excluded) << (HIGH_BITS * i);
        if (byte < 256 - HIGH_CODES)
            break;
    }
    return sum;
}
