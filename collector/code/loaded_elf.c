#include "collector/code/loaded_elf.h"

#include <elf.h>

#include "collector/procfs.h"

enum {
    MAX_SEGMENTS = 64,
    MAX_FILE_SIZE = 1 << 30
};

struct header_search {
    const struct mapping_event *code;
    uint64_t header_address;
    bool still_mapped;
};

static void look_for_header(void *context, const struct mapping_event *mapping, bool executable)
{
    struct header_search *search = context;
    if (mapping->inode != search->code->inode || mapping->start > search->code->start)
        return;
    if (mapping->file_offset == 0)
        search->header_address = mapping->start;
    search->still_mapped |= executable && mapping->end > search->code->start;
}

void loaded_elf_copy(struct target_memory *memory, const struct mapping_event *mapping,
                     struct buffer *out)
{
    struct header_search search = {.code = mapping};
    procfs_read_mappings(memory->pid, look_for_header, &search);
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (!search.still_mapped ||
        !target_read(memory, search.header_address, &header, sizeof(header)) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS ||
        !target_read(memory, search.header_address + header.e_phoff, segments,
                     header.e_phnum * sizeof(*segments)))
        return;

    uint64_t load_bias = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (out->size == 0)
            load_bias = search.header_address - (segment->p_vaddr - segment->p_offset);
        if (segment->p_offset > MAX_FILE_SIZE ||
            segment->p_filesz > MAX_FILE_SIZE - segment->p_offset)
            break;
        size_t end = segment->p_offset + segment->p_filesz, added = end - MIN(end, out->size);
        memset(buffer_extend(out, added), 0, added);
        target_read_now(memory, load_bias + segment->p_vaddr, out->data + segment->p_offset,
                        segment->p_filesz);
    }
    if (out->size < sizeof(header)) {
        buffer_deinit(out);
        return;
    }
    /* Section headers are not loaded. */
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    memcpy(out->data, &header, sizeof(header));
}
