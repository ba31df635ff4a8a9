/* An image's sections, through libelf, which is opened on first use. An image may have none. */
#pragma once

#include "common/cursor.h"
#include "native/elf_file.h"

/* NULL if the image has no section headers, or if its file has changed. */
struct Elf *elf_sections_libelf(struct elf_image *image);

/* Finds a section that has contents. */
bool elf_sections_header(struct elf_image *image, const char *name, Elf64_Shdr *header);
bool elf_sections_header_at(struct elf_image *image, size_t index, Elf64_Shdr *header);
/* The contents, decompressed, which live as long as the image; empty if there are none. */
struct cursor elf_sections_contents(struct elf_image *image, const char *name);
/* Decompresses a section as libdw would, only faster. What fails is left to it. */
void elf_sections_inflate(struct elf_image *image, const char *name);
/*
 * Gives libdw zeroes for a section, for the caller to fill in from the file. They live as long as
 * the image. NULL if the section is not in a file as it is needed.
 */
uint8_t *elf_sections_leave_unread(struct elf_image *image, const char *name, Elf64_Shdr *header);
/* Has a zero end or follow each such section that libdw has loaded. */
void elf_sections_terminate(struct elf_image *image, const char *part_of_name);
/* Makes a section look empty from now on, so that libdw neither loads nor follows it. */
void elf_sections_hide(struct elf_image *image, const char *name);
