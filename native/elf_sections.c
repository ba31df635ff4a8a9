#include "native/elf_sections.h"

#include <gelf.h>
#include <libdeflate.h>
#include <pthread.h>

#include "common/cleanup.h"
#include "common/text.h"

enum {
    MAX_DEFLATE_RATIO = 1032,
    USUAL_DEFLATE_RATIO = 8,
};

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static Elf *open_libelf(struct elf_image *image)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    if (image->header.e_shoff == 0 || image->header.e_shoff >= image->size ||
        image->header.e_shnum == 0)
        return NULL;
    if (!image->bytes)
        return elf_begin(image->fd, ELF_C_READ, NULL);
    /* libelf rewrites section headers in place when it decompresses. */
    image->libelf_bytes = alloc_copy(image->bytes, image->size);
    return elf_memory(image->libelf_bytes, image->size);
}

Elf *elf_sections_libelf(struct elf_image *image)
{
    if (!elf_file_is_unchanged(image))
        return NULL;
    if (!image->libelf_tried) {
        image->libelf_tried = true;
        image->libelf = open_libelf(image);
    }
    return image->libelf;
}

/* Moves on to the next section with contents, from NULL to the first, and returns its name. */
static const char *next_section(Elf *elf, Elf_Scn **section, Elf64_Shdr *header)
{
    size_t names_index;
    if (!elf || elf_getshdrstrndx(elf, &names_index) != 0)
        return NULL;
    const char *name = NULL;
    while (!name && (*section = elf_nextscn(elf, *section)))
        if (gelf_getshdr(*section, header) && header->sh_type != SHT_NOBITS)
            name = elf_strptr(elf, names_index, header->sh_name);
    return name;
}

static Elf_Scn *find_section(struct elf_image *image, const char *name, Elf64_Shdr *header)
{
    Elf *elf = elf_sections_libelf(image);
    Elf_Scn *section = NULL;
    for (const char *found; (found = next_section(elf, &section, header));)
        if (text_equals(found, name))
            return section;
    return NULL;
}

bool elf_sections_header(struct elf_image *image, const char *name, Elf64_Shdr *header)
{
    return find_section(image, name, header) != NULL;
}

bool elf_sections_header_at(struct elf_image *image, size_t index, Elf64_Shdr *header)
{
    return gelf_getshdr(elf_getscn(elf_sections_libelf(image), index), header) != NULL;
}

struct cursor elf_sections_contents(struct elf_image *image, const char *name)
{
    Elf64_Shdr header;
    Elf_Scn *section = find_section(image, name, &header);
    if (!section || header.sh_size > ELF_TABLE_LIMIT ||
        ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
        return cursor_over(NULL, 0);
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf || !elf_file_is_unchanged(image))
        return cursor_over(NULL, 0);
    return cursor_over(data->d_buf, data->d_size);
}

/* NULL unless the bytes are a sound section in zlib's format. */
static void *inflate_section(struct cursor in, Elf64_Chdr *header)
{
    if (!cursor_copy(&in, header, sizeof(*header)) || header->ch_type != ELFCOMPRESS_ZLIB ||
        header->ch_size > MIN(cursor_left(&in) * MAX_DEFLATE_RATIO, (size_t)ELF_TABLE_LIMIT))
        return NULL;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    AUTO_FREE void *bytes = calloc(1, header->ch_size + 1);
    /* The size is only a claim, so no more is mapped than real sections grow to. */
    if (bytes)
        alloc_prepare(bytes, MIN(header->ch_size, cursor_left(&in) * USUAL_DEFLATE_RATIO));
    bool is_sound = inflater && bytes &&
                    libdeflate_zlib_decompress(inflater, in.data + in.offset, cursor_left(&in),
                                               bytes, header->ch_size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_sound ? TAKE(bytes) : NULL;
}

/* Takes `bytes`, which have a zero after their `size`. */
static void describe_contents(struct elf_image *image, Elf_Scn *section, void *bytes, size_t size)
{
    array_push(&image->own_sections, bytes);
    /* Which of the two descriptions libdw asks for depends on its version. */
    Elf_Data *descriptions[] = {elf_rawdata(section, NULL), elf_getdata(section, NULL)};
    for (size_t i = 0; i < COUNT_OF(descriptions); i++)
        if (descriptions[i]) {
            descriptions[i]->d_buf = bytes;
            descriptions[i]->d_size = size;
        }
}

static void replace_contents(struct elf_image *image, Elf_Scn *section, Elf64_Shdr header,
                             void *bytes, size_t size)
{
    /* While the section looks empty, libelf describes its data without reading the file. */
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_size = 0;
    gelf_update_shdr(section, &header);
    describe_contents(image, section, bytes, size);
}

void elf_sections_inflate(struct elf_image *image, const char *name)
{
    Elf64_Shdr header;
    Elf_Scn *section = find_section(image, name, &header);
    CLEANUP(buffer_deinit) struct buffer stored = {0};
    if (!section || !(header.sh_flags & SHF_COMPRESSED) ||
        !elf_file_load(image, header.sh_offset, header.sh_size, &stored))
        return;
    Elf64_Chdr compression;
    void *bytes = inflate_section(cursor_over(stored.data, stored.size), &compression);
    if (bytes)
        replace_contents(image, section, header, bytes, compression.ch_size);
}

uint8_t *elf_sections_leave_unread(struct elf_image *image, const char *name, Elf64_Shdr *header)
{
    Elf_Scn *section = find_section(image, name, header);
    if (!section || image->bytes || header->sh_flags & SHF_COMPRESSED || header->sh_size == 0 ||
        header->sh_size > image->size - MIN(header->sh_offset, image->size))
        return NULL;
    uint8_t *bytes = calloc(1, header->sh_size + 1);
    if (bytes)
        replace_contents(image, section, *header, bytes, header->sh_size);
    return bytes;
}

static bool is_terminated(const struct elf_image *image, const Elf_Data *data)
{
    array_for_each(bytes, &image->own_sections)
        if (*bytes == data->d_buf)
            return true;
    return data->d_size == 0 || ((const char *)data->d_buf)[data->d_size - 1] == '\0';
}

void elf_sections_terminate(struct elf_image *image, const char *part_of_name)
{
    Elf_Scn *section = NULL;
    Elf64_Shdr header;
    for (const char *name; (name = next_section(image->libelf, &section, &header));) {
        Elf_Data *data = strstr(name, part_of_name) ? elf_getdata(section, NULL) : NULL;
        if (!data || !data->d_buf || is_terminated(image, data))
            continue;
        char *bytes = alloc_zeroed(data->d_size + 1, 1);
        memcpy(bytes, data->d_buf, data->d_size);
        describe_contents(image, section, bytes, data->d_size);
    }
}

void elf_sections_hide(struct elf_image *image, const char *name)
{
    Elf64_Shdr header;
    for (Elf_Scn *section; (section = find_section(image, name, &header));) {
        header.sh_type = SHT_NOBITS;
        if (!gelf_update_shdr(section, &header))
            return;
    }
}
