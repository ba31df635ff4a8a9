/* The tables in which libjvm describes its own structures: gHotSpotVMStructs and gHotSpotVMTypes.
 */
#pragma once

#include "collector/target_memory.h"
#include "common/error.h"
#include "common/map.h"
#include "native/elf_image.h"

/* libjvm, as one process has it loaded. */
struct jvm_library {
    struct target_memory *memory;
    struct elf_image *image;
    uint64_t load_bias;
};

/* The run-time address of a symbol, or 0. Only the exported tables survive stripping. */
uint64_t jvm_library_symbol(const struct jvm_library *library, const char *name);

struct vm_field {
    uint64_t place; /* the offset; for a static field the address */
    uint8_t size;   /* 0 if this JVM has no such field */
};

struct vm_tables {
    struct map entries; /* by the hash of `Type::field`, or of `Type` */
};

bool vm_tables_init(struct vm_tables *tables, const struct jvm_library *library,
                    struct error *error);
void vm_tables_deinit(struct vm_tables *tables);

/* `names` lists `Type::field`s with spaces between, and the first that exists is taken. A plain
 * `Type` gives its size as the place. */
struct vm_field vm_tables_find(const struct vm_tables *tables, const char *names);

/* Reads a field of the object at `address`, or with address 0 a static one. 0 on failure. */
static inline uint64_t vm_field_read(struct target_memory *memory, uint64_t address,
                                     struct vm_field field)
{
    return field.size ? target_read_uint(memory, address + field.place, field.size) : 0;
}
