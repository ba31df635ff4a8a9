#include "collector/hotspot/tables.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/hash.h"
#include "common/text.h"

enum {
    MAX_ENTRIES = 1 << 14,
    MAX_NAME = 128
};

uint64_t jvm_library_symbol(const struct jvm_library *library, const char *name)
{
    uint64_t vaddr;
    return elf_image_find_symbol(library->image, name, &vaddr) ? library->load_bias + vaddr : 0;
}

static uint64_t exported_word(const struct jvm_library *library, const char *name)
{
    return target_read_word(library->memory, jvm_library_symbol(library, name));
}

static uint8_t integer_size(const char *type)
{
    static const struct {
        uint8_t size;
        const char *names;
    } sizes[] = {
        {1, " bool u1 jbyte CompLevel "},
        {2, " u2 int16_t uint16_t short unsigned short "},
        {4, " int jint u4 uint uint32_t unsigned int pid_t OSThread::thread_id_t const uint "},
    };
    char word[MAX_NAME + 2];
    snprintf(word, sizeof(word), " %s ", type);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (strstr(sizes[i].names, word))
            return sizes[i].size;
    return 8;
}

static void add(struct vm_tables *tables, const char *name, struct vm_field field)
{
    free(map_put(&tables->entries, hash_bytes(name, strlen(name)),
                 alloc_copy(&field, sizeof(field))));
}

static bool read_name(struct target_memory *memory, uint64_t pointer, char name[MAX_NAME])
{
    name[0] = '\0';
    return target_read_string(memory, target_read_word(memory, pointer), name, MAX_NAME);
}

/* An exported array of entries, which ends with one that names no type. */
struct entry_walk {
    struct target_memory *memory;
    uint64_t next, stride, type_at;
    size_t count;
    uint64_t entry;
    char type[MAX_NAME];
};

/* `kind` is Struct or Type. */
static struct entry_walk walk_start(const struct jvm_library *library, const char *kind)
{
    AUTO_FREE char *array = string_format("gHotSpotVM%ss", kind);
    AUTO_FREE char *stride = string_format("gHotSpotVM%sEntryArrayStride", kind);
    AUTO_FREE char *type_at = string_format("gHotSpotVM%sEntryTypeNameOffset", kind);
    return (struct entry_walk){.memory = library->memory,
                               .next = exported_word(library, array),
                               .stride = exported_word(library, stride),
                               .type_at = exported_word(library, type_at)};
}

static bool walk_next(struct entry_walk *walk)
{
    walk->entry = walk->next;
    walk->next += walk->stride;
    return walk->stride && walk->count++ < MAX_ENTRIES &&
           read_name(walk->memory, walk->entry + walk->type_at, walk->type);
}

static void read_fields(struct vm_tables *tables, const struct jvm_library *library)
{
    struct target_memory *memory = library->memory;
    uint64_t field_at = exported_word(library, "gHotSpotVMStructEntryFieldNameOffset");
    uint64_t field_type_at = exported_word(library, "gHotSpotVMStructEntryTypeStringOffset");
    uint64_t is_static_at = exported_word(library, "gHotSpotVMStructEntryIsStaticOffset");
    uint64_t offset_at = exported_word(library, "gHotSpotVMStructEntryOffsetOffset");
    uint64_t address_at = exported_word(library, "gHotSpotVMStructEntryAddressOffset");

    char field[MAX_NAME], field_type[MAX_NAME], name[2 * MAX_NAME + 2];
    for (struct entry_walk walk = walk_start(library, "Struct"); walk_next(&walk);) {
        uint64_t entry = walk.entry;
        read_name(memory, entry + field_at, field);
        read_name(memory, entry + field_type_at, field_type);
        bool is_static = target_read_uint(memory, entry + is_static_at, sizeof(int32_t));
        snprintf(name, sizeof(name), "%s::%s", walk.type, field);
        add(tables, name,
            (struct vm_field){
                target_read_word(memory, entry + (is_static ? address_at : offset_at)),
                integer_size(field_type)});
    }
}

static void read_types(struct vm_tables *tables, const struct jvm_library *library)
{
    struct target_memory *memory = library->memory;
    uint64_t size_at = exported_word(library, "gHotSpotVMTypeEntrySizeOffset");
    for (struct entry_walk walk = walk_start(library, "Type"); walk_next(&walk);)
        add(tables, walk.type,
            (struct vm_field){target_read_word(memory, walk.entry + size_at), 8});
}

bool vm_tables_init(struct vm_tables *tables, const struct jvm_library *library,
                    struct error *error)
{
    *tables = (struct vm_tables){0};
    if (!jvm_library_symbol(library, "gHotSpotVMStructs"))
        return error_set(error, "its libjvm does not export HotSpot's tables");
    read_fields(tables, library);
    read_types(tables, library);
    if (library->memory->refusal) {
        error_set(error, "its memory cannot be read: %s", strerror(library->memory->refusal));
        error->system_code = library->memory->refusal;
        return false;
    }
    return tables->entries.count > 0 || error_set(error, "its tables are empty");
}

void vm_tables_deinit(struct vm_tables *tables)
{
    map_deinit_values(&tables->entries);
}

struct vm_field vm_tables_find(const struct vm_tables *tables, const char *names)
{
    while (*names) {
        size_t length = strcspn(names, " ");
        const struct vm_field *field = map_get(&tables->entries, hash_bytes(names, length));
        if (field)
            return *field;
        names += length + (names[length] == ' ');
    }
    return (struct vm_field){0};
}
