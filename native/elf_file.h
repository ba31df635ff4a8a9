/*
 * The inside of an elf_image, for native/ alone. The file is never mapped, so that truncating it
 * cannot raise SIGBUS, and every read fails once the file has changed.
 */
#pragma once

#include <elf.h>
#include <time.h>

#include "common/array.h"
#include "common/buffer.h"
#include "native/elf_image.h"

enum {
    ELF_PAGE_SIZE = 4096,
    ELF_BUILD_ID_LIMIT = 64,
    ELF_TABLE_LIMIT = 1 << 30, /* a larger table counts as damage */
};

struct elf_image {
    int fd; /* -1 for an image in memory, or after elf_file_close() */
    bool owns_fd;
    const uint8_t *bytes;
    uint64_t size;
    struct timespec modified;

    Elf64_Ehdr header;
    ARRAY(Elf64_Phdr) segments;
    char build_id[2 * ELF_BUILD_ID_LIMIT + 1];
    const struct debug_folders *debug_folders; /* borrowed, or NULL; see debug_file.h */
    uint64_t wrong_biases; /* that elf_dynamic.c has tried, and need not try again */

    struct Elf *libelf; /* see elf_sections.h */
    void *libelf_bytes;
    ARRAY(void *) own_sections;
    bool libelf_tried;
};

/* Takes `fd`, even on failure. A debug file needs no segments. */
struct elf_image *elf_file_create_debug(int fd);
/* Gives up a debug file's descriptor. Sections that were read stay valid. */
void elf_file_close(struct elf_image *image);

bool elf_file_is_unchanged(const struct elf_image *image);
bool elf_file_read(const struct elf_image *image, uint64_t file_offset, void *out, size_t size);
/* Appends all `size` bytes or none. */
bool elf_file_load(const struct elf_image *image, uint64_t file_offset, uint64_t size,
                   struct buffer *out);
bool elf_file_load_vaddr(const struct elf_image *image, uint64_t vaddr, uint64_t size,
                         struct buffer *out);

/* The first segment of a type, or NULL. */
const Elf64_Phdr *elf_file_segment(const struct elf_image *image, uint32_t type);
/* How many of the file's bytes are loaded from `vaddr` to the end of its segment. */
uint64_t elf_file_bytes_at(const struct elf_image *image, uint64_t vaddr);
bool elf_file_is_code(const struct elf_image *image, uint64_t vaddr);

/* Leaves `text` empty if the id is too long. */
void elf_build_id_format(const uint8_t *id, size_t size, char text[2 * ELF_BUILD_ID_LIMIT + 1]);
