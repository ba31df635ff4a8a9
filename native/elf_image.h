/*
 * One ELF executable or library, which is untrusted. An image and all that is built on it belong
 * to one thread at a time; another thread opens its own. `vaddr` is always the file's own link-time
 * address. Images without section headers work, through the program headers.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

struct elf_image;

/* Borrows `fd`, which must outlive the image and is read by offset only. `path` is for messages. */
struct elf_image *elf_image_create(int fd, const char *path, struct error *error);
/* Borrows the bytes of a file, or of the vDSO. They must outlive the image and are not changed. */
struct elf_image *elf_image_create_in_memory(const void *bytes, size_t size, const char *path,
                                             struct error *error);
void elf_image_destroy(struct elf_image *image);

/* Lower-case hex, or "". */
const char *elf_image_build_id(const struct elf_image *image);
uint64_t elf_image_entry_vaddr(const struct elf_image *image);

/* The vaddr at which an executable mapping from the page-aligned `file_offset` starts. */
bool elf_image_mapping_vaddr(const struct elf_image *image, uint64_t file_offset, uint64_t *vaddr);
/* Copies loadable bytes, and returns how many there were. */
size_t elf_image_read(struct elf_image *image, uint64_t vaddr, void *out, size_t size);
/* Finds a defined function or variable by its mangled name, in .dynsym and then .symtab. */
bool elf_image_find_symbol(struct elf_image *image, const char *name, uint64_t *vaddr);
/* The same in .dynsym alone. With a GNU hash table it takes a few small reads. */
bool elf_image_find_export(struct elf_image *image, const char *name, uint64_t *vaddr);
/* Whether it takes any of these symbols from another library. The list ends with NULL. */
bool elf_image_imports_any(struct elf_image *image, const char *const *names);
