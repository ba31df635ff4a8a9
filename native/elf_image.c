#include "native/elf_image.h"

#include <errno.h>
#include <libelf.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/cursor.h"
#include "native/elf_file.h"
#include "native/elf_sections.h"

enum {
    SEGMENT_LIMIT = 1024,
    NOTES_LIMIT = 64 << 10,
};

DEFINE_CLEANUP(struct elf_image, elf_image_destroy)

bool elf_file_is_unchanged(const struct elf_image *image)
{
    struct stat status;
    return image->bytes || (image->fd >= 0 && fstat(image->fd, &status) == 0 &&
                            (uint64_t)status.st_size == image->size &&
                            status.st_mtim.tv_sec == image->modified.tv_sec &&
                            status.st_mtim.tv_nsec == image->modified.tv_nsec);
}

static bool has_bytes(const struct elf_image *image, uint64_t file_offset, uint64_t size)
{
    return file_offset <= image->size && size <= image->size - file_offset;
}

bool elf_file_read(const struct elf_image *image, uint64_t file_offset, void *out, size_t size)
{
    if (!has_bytes(image, file_offset, size))
        return false;
    if (image->bytes) {
        memcpy(out, image->bytes + file_offset, size);
        return true;
    }
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(image->fd, (char *)out + done, size - done, (off_t)(file_offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += MAX(got, 0);
    }
    /* A write moves mtime before it changes the contents, so asking afterwards leaves no gap. */
    return elf_file_is_unchanged(image);
}

bool elf_file_load(const struct elf_image *image, uint64_t file_offset, uint64_t size,
                   struct buffer *out)
{
    if (size == 0 || size > ELF_TABLE_LIMIT || !has_bytes(image, file_offset, size))
        return false;
    uint8_t *bytes = buffer_extend(out, size);
    alloc_prepare(bytes, size);
    if (elf_file_read(image, file_offset, bytes, size))
        return true;
    out->size -= size;
    return false;
}

const Elf64_Phdr *elf_file_segment(const struct elf_image *image, uint32_t type)
{
    array_for_each(segment, &image->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

static const Elf64_Phdr *segment_at(const struct elf_image *image, uint64_t vaddr)
{
    array_for_each(segment, &image->segments)
        if (segment->p_type == PT_LOAD && vaddr - segment->p_vaddr < segment->p_filesz)
            return segment;
    return NULL;
}

bool elf_file_is_code(const struct elf_image *image, uint64_t vaddr)
{
    const Elf64_Phdr *segment = segment_at(image, vaddr);
    return segment && (segment->p_flags & PF_X);
}

static uint64_t locate(const struct elf_image *image, uint64_t vaddr, uint64_t *file_offset)
{
    const Elf64_Phdr *segment = segment_at(image, vaddr);
    if (!segment)
        return 0;
    uint64_t skipped = vaddr - segment->p_vaddr;
    *file_offset = segment->p_offset + skipped;
    if (*file_offset >= image->size)
        return 0;
    return MIN(segment->p_filesz - skipped, image->size - *file_offset);
}

uint64_t elf_file_bytes_at(const struct elf_image *image, uint64_t vaddr)
{
    uint64_t file_offset;
    return locate(image, vaddr, &file_offset);
}

bool elf_file_load_vaddr(const struct elf_image *image, uint64_t vaddr, uint64_t size,
                         struct buffer *out)
{
    uint64_t file_offset = 0;
    return size <= locate(image, vaddr, &file_offset) &&
           elf_file_load(image, file_offset, size, out);
}

size_t elf_image_read(struct elf_image *image, uint64_t vaddr, void *out, size_t size)
{
    uint64_t file_offset = 0, available = locate(image, vaddr, &file_offset);
    size = MIN(size, available);
    return size && elf_file_read(image, file_offset, out, size) ? size : 0;
}

bool elf_image_mapping_vaddr(const struct elf_image *image, uint64_t file_offset, uint64_t *vaddr)
{
    /* lld packs segments, so that one page of the file can belong to several. */
    int best = -1;
    array_for_each(segment, &image->segments) {
        uint64_t first_page = segment->p_offset & -(uint64_t)ELF_PAGE_SIZE;
        if (segment->p_type != PT_LOAD || segment->p_filesz == 0 || file_offset < first_page ||
            file_offset >= segment->p_offset + segment->p_filesz)
            continue;
        int rank = (segment->p_flags & PF_X ? 2 : 0) + (file_offset == first_page);
        if (rank > best) {
            best = rank;
            *vaddr = segment->p_vaddr - segment->p_offset + file_offset;
        }
    }
    return best >= 0;
}

void elf_build_id_format(const uint8_t *id, size_t size, char text[2 * ELF_BUILD_ID_LIMIT + 1])
{
    text[0] = '\0';
    for (size_t i = 0; i < size && size <= ELF_BUILD_ID_LIMIT; i++)
        snprintf(text + 2 * i, 3, "%02x", id[i]);
}

static void read_build_id(struct elf_image *image, uint64_t file_offset, uint64_t size,
                          uint64_t alignment)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    if (!elf_file_load(image, file_offset, MIN(size, NOTES_LIMIT), &bytes))
        return;
    size_t padding_mask = alignment == 8 ? 7 : 3;
    struct cursor notes = cursor_over(bytes.data, bytes.size);
    for (Elf64_Nhdr note; cursor_copy(&notes, &note, sizeof(note));) {
        const uint8_t *owner = cursor_bytes(&notes, note.n_namesz);
        cursor_bytes(&notes, -notes.offset & padding_mask);
        const uint8_t *id = cursor_bytes(&notes, note.n_descsz);
        if (owner && id && note.n_type == NT_GNU_BUILD_ID &&
            note.n_namesz == sizeof(ELF_NOTE_GNU) &&
            memcmp(owner, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0) {
            elf_build_id_format(id, note.n_descsz, image->build_id);
            return;
        }
        cursor_bytes(&notes, -notes.offset & padding_mask);
    }
}

static bool read_header(struct elf_image *image, const char *path, struct error *error)
{
    Elf64_Ehdr *header = &image->header;
    if (!elf_file_read(image, 0, header, sizeof(*header)) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return error_set(error, "%s is not an ELF file", path);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
        header->e_machine != EM_X86_64)
        return error_set(error, "%s is not 64-bit x86-64 code, the only kind that prof reads",
                         path);
    return true;
}

static bool read_segments(struct elf_image *image, const char *path, struct error *error)
{
    const Elf64_Ehdr *header = &image->header;
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return error_set(error, "%s is neither an executable nor a shared library", path);
    if (header->e_phentsize == sizeof(Elf64_Phdr) && header->e_phnum <= SEGMENT_LIMIT) {
        array_reserve(&image->segments, header->e_phnum);
        if (elf_file_read(image, header->e_phoff, image->segments.items,
                          header->e_phnum * sizeof(Elf64_Phdr)))
            image->segments.count = header->e_phnum;
    }
    if (!elf_file_segment(image, PT_LOAD))
        return error_set(error, "%s has damaged program headers", path);
    array_for_each(segment, &image->segments)
        if (segment->p_type == PT_NOTE && !image->build_id[0])
            read_build_id(image, segment->p_offset, segment->p_filesz, segment->p_align);
    return true;
}

static bool attach_file(struct elf_image *image, int fd, const char *path, struct error *error)
{
    struct stat status;
    image->fd = fd;
    if (fstat(fd, &status) != 0)
        return error_system(error, "stat %s", path);
    if (!S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file", path);
    image->size = status.st_size;
    image->modified = status.st_mtim;
    return read_header(image, path, error);
}

struct elf_image *elf_image_create(int fd, const char *path, struct error *error)
{
    CLEANUP(elf_image_destroyp) struct elf_image *image = NEW(struct elf_image);
    if (!attach_file(image, fd, path, error) || !read_segments(image, path, error))
        return NULL;
    return TAKE(image);
}

struct elf_image *elf_image_create_in_memory(const void *bytes, size_t size, const char *path,
                                             struct error *error)
{
    CLEANUP(elf_image_destroyp) struct elf_image *image = NEW(struct elf_image);
    *image = (struct elf_image){.fd = -1, .bytes = bytes, .size = size};
    if (!read_header(image, path, error) || !read_segments(image, path, error))
        return NULL;
    return TAKE(image);
}

struct elf_image *elf_file_create_debug(int fd)
{
    CLEANUP(elf_image_destroyp) struct elf_image *image = NEW(struct elf_image);
    struct error ignored;
    image->owns_fd = true;
    if (!attach_file(image, fd, "", &ignored))
        return NULL;
    /* A debug file's program headers describe the original, not this file. */
    Elf64_Shdr notes;
    if (elf_sections_header(image, ".note.gnu.build-id", &notes))
        read_build_id(image, notes.sh_offset, notes.sh_size, notes.sh_addralign);
    return TAKE(image);
}

void elf_file_close(struct elf_image *image)
{
    if (!image->owns_fd)
        return;
    elf_cntl(image->libelf, ELF_C_FDDONE);
    closep(&image->fd);
}

void elf_image_destroy(struct elf_image *image)
{
    if (!image)
        return;
    elf_file_close(image);
    elf_end(image->libelf);
    free(image->libelf_bytes);
    array_for_each(section, &image->own_sections)
        free(*section);
    array_deinit(&image->own_sections);
    array_deinit(&image->segments);
    free(image);
}

const char *elf_image_build_id(const struct elf_image *image)
{
    return image->build_id;
}

uint64_t elf_image_entry_vaddr(const struct elf_image *image)
{
    return image->header.e_entry;
}
