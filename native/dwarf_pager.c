#include "native/dwarf_pager.h"

#include <dwarf.h>

#include "native/elf_sections.h"

enum {
    HEAD_SIZE = 512,
    MAX_LENGTH_SIZE = 12,
    PIECE_SIZE = 64 << 10,
};

struct paged_section {
    uint8_t *bytes; /* the image's; NULL if libdw reads the section itself */
    Elf64_Shdr header;
};

struct dwarf_pager {
    const struct elf_image *image;
    struct paged_section info, lines;
    bool has_all;
};

/* By way of a copy, so that a file that has changed spoils nothing that is in use. */
static bool read_part(const struct dwarf_pager *pager, const struct paged_section *section,
                      uint64_t offset, uint64_t size)
{
    uint8_t piece[PIECE_SIZE];
    uint64_t section_size = section->bytes ? section->header.sh_size : 0;
    for (size = MIN(size, section_size - MIN(offset, section_size)); size > 0;) {
        size_t step = MIN(size, sizeof(piece));
        if (!elf_file_read(pager->image, section->header.sh_offset + offset, piece, step))
            return false;
        memcpy(section->bytes + offset, piece, step);
        offset += step, size -= step;
    }
    return true;
}

/* Units and line tables both start with their length. */
static uint64_t size_at(const struct paged_section *section, uint64_t offset)
{
    struct cursor in = cursor_over(section->bytes, section->bytes ? section->header.sh_size : 0);
    cursor_seek(&in, offset);
    uint64_t length = cursor_u32(&in);
    if (length == UINT32_MAX)
        length = cursor_u64(&in);
    return in.failed || length == 0 ? 0 : in.offset - offset + MIN(length, cursor_left(&in));
}

static bool read_record(const struct dwarf_pager *pager, const struct paged_section *section,
                        uint64_t offset)
{
    return read_part(pager, section, offset, MAX_LENGTH_SIZE) &&
           read_part(pager, section, offset, size_at(section, offset));
}

struct dwarf_pager *dwarf_pager_create(struct elf_image *image)
{
    struct dwarf_pager pager = {.image = image};
    if (!(pager.info.bytes = elf_sections_leave_unread(image, ".debug_info", &pager.info.header)))
        return NULL;
    pager.lines.bytes = elf_sections_leave_unread(image, ".debug_line", &pager.lines.header);
    for (uint64_t offset = 0, size = 1; size && read_part(&pager, &pager.info, offset, HEAD_SIZE);
         offset += size)
        size = size_at(&pager.info, offset);
    return alloc_copy(&pager, sizeof(pager));
}

void dwarf_pager_destroy(struct dwarf_pager *pager)
{
    free(pager);
}

static uint64_t unit_offset(Dwarf_Die *unit)
{
    return dwarf_dieoffset(unit) - dwarf_cuoffset(unit);
}

bool dwarf_pager_read_head(struct dwarf_pager *pager, Dwarf_Die *unit)
{
    Dwarf_Die child;
    return !pager || (dwarf_child(unit, &child) == 0 && dwarf_cuoffset(&child) < HEAD_SIZE) ||
           read_record(pager, &pager->info, unit_offset(unit));
}

/* As it does after link-time optimisation, `dwz` or -fdebug-types-section. */
static bool refers_to_others(Dwarf_Die *unit)
{
    size_t size;
    Dwarf_Abbrev *shape;
    for (Dwarf_Off offset = 0; (shape = dwarf_getabbrev(unit, offset, &size)) != DWARF_END_ABBREV;
         offset += size) {
        if (!shape)
            return true;
        unsigned form;
        for (size_t i = 0; dwarf_getabbrevattr(shape, i, NULL, &form, NULL) == 0; i++)
            if (form == DW_FORM_ref_addr || form == DW_FORM_ref_sig8 || form == DW_FORM_indirect)
                return true;
    }
    return false;
}

bool dwarf_pager_read_unit(struct dwarf_pager *pager, Dwarf_Die *unit)
{
    if (!pager || pager->has_all)
        return true;
    if (refers_to_others(unit))
        return pager->has_all = read_part(pager, &pager->info, 0, UINT64_MAX) &&
                                read_part(pager, &pager->lines, 0, UINT64_MAX);
    Dwarf_Attribute attribute;
    Dwarf_Word lines;
    return read_record(pager, &pager->info, unit_offset(unit)) &&
           (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &lines) != 0 ||
            read_record(pager, &pager->lines, lines));
}
