#include "native/frame_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "common/cleanup.h"
#include "native/elf_sections.h"
#include "native/start_index.h"

enum {
    ENCODING_FORMAT = 0x0f,
    ENCODING_BASE = 0x70,
};

enum frame_source {
    SOURCE_EH_FRAME,
    SOURCE_DEBUG_FRAME,
    SOURCE_DEBUG_FILE,
    SOURCE_COUNT,
};

struct frame_section {
    bool is_loaded;
    bool is_eh_frame;
    uint64_t vaddr;
    Elf_Data data;
    struct start_index starts; /* their values are the FDEs' offsets */
};

struct frame_index {
    struct elf_image *image;
    struct buffer eh_frame;
    struct frame_section sections[SOURCE_COUNT];
};

/* `vaddr` is that of the cursor's first byte. */
static uint64_t read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t vaddr)
{
    uint64_t base = 0;
    if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
        base = vaddr + cursor->offset;
    else if ((encoding & ENCODING_BASE) != DW_EH_PE_absptr)
        cursor->failed = true;
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + cursor_u64(cursor);
    case DW_EH_PE_udata4:
        return base + cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return base + (int32_t)cursor_u32(cursor);
    case DW_EH_PE_udata2:
        return base + cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return base + (int16_t)cursor_u16(cursor);
    case DW_EH_PE_uleb128:
        return base + cursor_varint(cursor);
    default:
        cursor->failed = true;
        return 0;
    }
}

static bool read_augmentation(const Dwarf_CIE *cie, uint8_t *encoding, bool *is_signal_frame)
{
    struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            *encoding = cursor_u8(&data);
        else if (*letter == 'L')
            cursor_bytes(&data, 1);
        else if (*letter == 'P')
            read_pointer(&data, cursor_u8(&data) & ENCODING_FORMAT, 0);
        else if (*letter == 'S')
            *is_signal_frame = true;
        else if (*letter != 'z')
            return false;
    }
    return !data.failed;
}

static int next_record(struct frame_section *section, Dwarf_Off offset, Dwarf_Off *next,
                       Dwarf_CFI_Entry *record)
{
    static const unsigned char ident[EI_NIDENT] = {
        [EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};
    if (offset >= section->data.d_size)
        return 1;
    return dwarf_next_cfi(ident, &section->data, section->is_eh_frame, offset, next, record);
}

static struct cursor cursor_between(const uint8_t *start, const uint8_t *end)
{
    return start <= end ? cursor_over(start, end - start) : (struct cursor){.failed = true};
}

static bool read_entry(struct frame_section *section, Dwarf_Off offset, Dwarf_Off *next,
                       struct frame_entry *entry)
{
    Dwarf_CFI_Entry record, common;
    Dwarf_Off ignored;
    if (next_record(section, offset, next, &record) != 0 || dwarf_cfi_cie_p(&record) ||
        next_record(section, record.fde.CIE_pointer, &ignored, &common) != 0 ||
        !dwarf_cfi_cie_p(&common))
        return false;
    const Dwarf_CIE *cie = &common.cie;
    *entry = (struct frame_entry){
        .code_alignment = cie->code_alignment_factor,
        .data_alignment = cie->data_alignment_factor,
        .return_address_column = cie->return_address_register,
        .initial_instructions =
            cursor_between(cie->initial_instructions, cie->initial_instructions_end),
    };
    uint8_t encoding = DW_EH_PE_absptr;
    if (entry->initial_instructions.failed ||
        !read_augmentation(cie, &encoding, &entry->is_signal_frame))
        return false;

    struct cursor body = cursor_between(record.fde.start, record.fde.end);
    uint64_t body_vaddr = section->vaddr + (record.fde.start - (uint8_t *)section->data.d_buf);
    entry->start_vaddr = read_pointer(&body, encoding, body_vaddr);
    entry->end_vaddr = entry->start_vaddr + read_pointer(&body, encoding & ENCODING_FORMAT, 0);
    if (cie->augmentation[0] == 'z')
        cursor_bytes(&body, cursor_varint(&body));
    entry->instructions = cursor_slice(&body, cursor_left(&body));
    /* Linkers leave the entries of discarded functions at address 0. */
    return !body.failed && entry->start_vaddr != 0 && entry->start_vaddr < entry->end_vaddr;
}

static void scan_section(struct frame_section *section)
{
    for (Dwarf_Off offset = 0, next = 0; offset < section->data.d_size; offset = next) {
        struct frame_entry entry;
        if (read_entry(section, offset, &next, &entry))
            start_index_add(&section->starts, entry.start_vaddr, offset);
        if (next <= offset)
            break;
    }
}

/* Reads .eh_frame_hdr: where .eh_frame is, and the linker's table of it, if there is one. */
static bool read_search_table(struct elf_image *image, struct frame_section *section)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    const Elf64_Phdr *segment = elf_file_segment(image, PT_GNU_EH_FRAME);
    if (!segment || !elf_file_load_vaddr(image, segment->p_vaddr, segment->p_filesz, &bytes))
        return false;
    struct cursor header = cursor_over(bytes.data, bytes.size);
    uint8_t version = cursor_u8(&header), pointer_encoding = cursor_u8(&header);
    uint8_t count_encoding = cursor_u8(&header), table_encoding = cursor_u8(&header);
    section->vaddr = read_pointer(&header, pointer_encoding, segment->p_vaddr);
    if (header.failed || version != 1)
        return false;
    uint64_t count = read_pointer(&header, count_encoding, segment->p_vaddr);
    if (table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        count > cursor_left(&header) / (2 * sizeof(int32_t)))
        return true;
    array_reserve(&section->starts.list, count);
    while (count--) {
        uint64_t start_vaddr = segment->p_vaddr + (int32_t)cursor_u32(&header);
        uint64_t entry_vaddr = segment->p_vaddr + (int32_t)cursor_u32(&header);
        start_index_add(&section->starts, start_vaddr, entry_vaddr - section->vaddr);
    }
    return true;
}

static void load_eh_frame(struct frame_index *index, struct frame_section *section)
{
    Elf64_Shdr header;
    bool has_header = elf_sections_header(index->image, ".eh_frame", &header);
    if (!read_search_table(index->image, section)) {
        if (!has_header)
            return;
        section->vaddr = header.sh_addr;
    }
    uint64_t size = elf_file_bytes_at(index->image, section->vaddr);
    if (has_header && header.sh_addr == section->vaddr)
        size = MIN(size, header.sh_size);
    elf_file_load_vaddr(index->image, section->vaddr, size, &index->eh_frame);
    section->is_eh_frame = true;
    section->data = (Elf_Data){.d_buf = index->eh_frame.data, .d_size = index->eh_frame.size};
    if (section->starts.list.count == 0)
        scan_section(section);
    start_index_sort(&section->starts);
}

static void load_debug_frame(struct elf_image *image, struct frame_section *section)
{
    struct cursor contents = elf_sections_contents(image, ".debug_frame");
    section->data = (Elf_Data){.d_buf = (void *)contents.data, .d_size = contents.size};
    scan_section(section);
    start_index_sort(&section->starts);
}

static struct frame_section *loaded_section(struct frame_index *index, enum frame_source source)
{
    struct frame_section *section = &index->sections[source];
    if (!section->is_loaded && source == SOURCE_EH_FRAME)
        load_eh_frame(index, section);
    else if (!section->is_loaded && source == SOURCE_DEBUG_FRAME)
        load_debug_frame(index->image, section);
    section->is_loaded = true;
    return section;
}

struct frame_index *frame_index_create(struct elf_image *image)
{
    struct frame_index *index = NEW(struct frame_index);
    index->image = image;
    return index;
}

void frame_index_destroy(struct frame_index *index)
{
    if (!index)
        return;
    for (int source = 0; source < SOURCE_COUNT; source++)
        start_index_deinit(&index->sections[source].starts);
    buffer_deinit(&index->eh_frame);
    free(index);
}

void frame_index_add_debug_file(struct frame_index *index, struct elf_image *debug_file)
{
    load_debug_frame(debug_file, &index->sections[SOURCE_DEBUG_FILE]);
}

bool frame_index_find(struct frame_index *index, uint64_t vaddr, struct frame_entry *entry)
{
    for (int source = 0; source < SOURCE_COUNT; source++) {
        struct frame_section *section = loaded_section(index, source);
        const struct start *found = start_index_floor(&section->starts, vaddr);
        /* An empty function's entry shares its address with the next function's. */
        for (const struct start *start = found; start && start->address == found->address;
             start--) {
            Dwarf_Off next;
            if (read_entry(section, start->value, &next, entry) && entry->start_vaddr <= vaddr &&
                vaddr < entry->end_vaddr)
                return true;
            if (start == section->starts.list.items)
                break;
        }
    }
    return false;
}

uint64_t frame_index_previous_start(struct frame_index *index, uint64_t vaddr)
{
    uint64_t start_vaddr = 0;
    for (int source = 0; source < SOURCE_COUNT; source++) {
        const struct start *found =
            start_index_floor(&loaded_section(index, source)->starts, vaddr);
        if (found)
            start_vaddr = MAX(start_vaddr, found->address);
    }
    return start_vaddr;
}
