#include "native/debug_file.h"

#include <fcntl.h>
#include <lzma.h>
#include <sys/mman.h>
#include <zlib.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "native/dwarf_source.h"
#include "native/elf_sections.h"
#include "native/rooted_file.h"

enum {
    BLOCK_SIZE = 64 << 10,
    EMBEDDED_LIMIT = 256 << 20,
};

/* What a candidate must match: the build id if both have one, else the debuglink's checksum. */
struct wanted {
    const char *build_id;
    bool has_crc;
    uint32_t crc;
    struct debug_paths paths;
};

static void wanted_deinit(struct wanted *wanted)
{
    debug_paths_deinit(&wanted->paths);
}

static bool has_crc(const struct elf_image *file, uint32_t expected)
{
    uint8_t block[BLOCK_SIZE];
    uLong crc = crc32(0, NULL, 0);
    if (file->size > 8 * (uint64_t)ELF_TABLE_LIMIT)
        return false;
    for (uint64_t offset = 0; offset < file->size; offset += sizeof(block)) {
        size_t size = MIN(sizeof(block), file->size - offset);
        if (!elf_file_read(file, offset, block, size))
            return false;
        crc = crc32(crc, block, size);
    }
    return crc == expected;
}

static bool is_wanted(struct elf_image *file, const struct wanted *wanted)
{
    /* A debuglink may give the image's own name, and so lead back to the stripped image. */
    static const char *const useful[] = {".symtab", ".debug_info", ".zdebug_info", ".debug_frame",
                                         ".debug_str"};
    Elf64_Shdr header;
    bool is_useful = false;
    for (size_t i = 0; i < COUNT_OF(useful) && !is_useful; i++)
        is_useful = elf_sections_header(file, useful[i], &header);
    if (wanted->build_id[0] && file->build_id[0])
        return is_useful && text_equals(wanted->build_id, file->build_id);
    return is_useful && wanted->has_crc && has_crc(file, wanted->crc);
}

static bool is_same_file(const struct elf_image *a, const struct elf_image *b)
{
    return a->size == b->size && memcmp(&a->header, &b->header, sizeof(a->header)) == 0;
}

/* The first match with DWARF, or else the first match. */
static struct elf_image *open_wanted(const struct elf_image *origin, const struct wanted *wanted,
                                     int target_root_fd)
{
    AUTO_CLOSE int own_root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    const int root_fds[] = {target_root_fd, own_root_fd};
    struct elf_image *first = NULL;
    for (size_t i = 0; i < COUNT_OF(root_fds); i++) {
        array_for_each(path, &wanted->paths.list) {
            int fd = root_fds[i] >= 0 ? rooted_file_open(root_fds[i], *path) : -1;
            struct elf_image *file = fd >= 0 ? elf_file_create_debug(fd) : NULL;
            if (file && !is_same_file(file, origin) && is_wanted(file, wanted)) {
                file->debug_folders = origin->debug_folders;
                if (dwarf_source_is_in(file)) {
                    elf_image_destroy(first);
                    return file;
                }
                first = first ? first : TAKE(file);
            }
            elf_image_destroy(file);
        }
    }
    return first;
}

/* `name` is relative to the folder of the image, or of its debug file. */
static void want_near_image(struct wanted *wanted, const char *image_path, const char *name)
{
    if (!image_path || !image_path[0])
        return;
    int length = (int)(path_base_name(image_path) - image_path);
    array_push(&wanted->paths.list, string_format("%.*s%s", length, image_path, name));
    array_push(&wanted->paths.list, string_format("%.*s.debug/%s", length, image_path, name));
    array_push(&wanted->paths.list,
               string_format(DEBUG_FOLDER "/%.*s%s", length, image_path, name));
}

void debug_file_search_also(struct elf_image *image, const struct debug_folders *folders)
{
    image->debug_folders = folders;
}

/*
 * A debug file has no code, and program headers that are empty or describe the original. Its
 * sections still say where the code was. False if this is no such file.
 */
static bool outline_missing_code(struct elf_image *file)
{
    Elf64_Shdr section;
    for (size_t i = 1; elf_sections_header_at(file, i, &section); i++)
        if (section.sh_type == SHT_NOBITS && section.sh_flags & SHF_EXECINSTR)
            array_push(&file->segments, (Elf64_Phdr){.p_type = PT_LOAD,
                                                     .p_flags = PF_X,
                                                     .p_offset = file->size,
                                                     .p_vaddr = section.sh_addr,
                                                     .p_filesz = section.sh_size});
    return file->segments.count > 0;
}

struct elf_image *debug_file_open_alone(const char *path, const char *build_id)
{
    AUTO_CLOSE int root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    int fd = build_id[0] ? rooted_file_open(root_fd, path) : -1;
    struct elf_image *file = fd >= 0 ? elf_file_create_debug(fd) : NULL;
    if (file && !outline_missing_code(file)) {
        struct error ignored;
        struct elf_image *binary = elf_image_create(fd, path, &ignored);
        if (binary) {
            binary->owns_fd = true;
            file->owns_fd = false;
        }
        elf_image_destroy(file);
        file = binary;
    }
    if (file && text_equals(file->build_id, build_id))
        return file;
    elf_image_destroy(file);
    return NULL;
}

struct elf_image *debug_file_open(struct elf_image *image, const struct debug_search *search)
{
    CLEANUP(wanted_deinit) struct wanted wanted = {.build_id = image->build_id};
    debug_folders_find(image->debug_folders, image->build_id, &wanted.paths);

    struct cursor link = elf_sections_contents(image, ".gnu_debuglink");
    const char *name = cursor_string(&link);
    cursor_bytes(&link, -link.offset % sizeof(uint32_t));
    wanted.crc = cursor_u32(&link);
    wanted.has_crc = !link.failed;
    if (wanted.has_crc && name[0] && !strchr(name, '/'))
        want_near_image(&wanted, search->image_path, name);
    return open_wanted(image, &wanted, search->root_fd);
}

struct elf_image *debug_file_open_supplement(struct elf_image *debug_file,
                                             const struct debug_search *search)
{
    struct cursor link = elf_sections_contents(debug_file, ".gnu_debugaltlink");
    const char *path = cursor_string(&link);
    size_t id_size = cursor_left(&link);
    if (id_size == 0)
        return NULL;
    char build_id[sizeof(debug_file->build_id)];
    elf_build_id_format(cursor_bytes(&link, id_size), id_size, build_id);

    CLEANUP(wanted_deinit) struct wanted wanted = {.build_id = build_id};
    debug_folders_find(debug_file->debug_folders, build_id, &wanted.paths);
    if (path[0] == '/')
        array_push(&wanted.paths.list, string_copy(path));
    else
        want_near_image(&wanted, search->image_path, path);
    return open_wanted(debug_file, &wanted, search->root_fd);
}

struct elf_image *debug_file_open_embedded(struct elf_image *image)
{
    struct cursor packed = elf_sections_contents(image, ".gnu_debugdata");
    if (packed.size == 0)
        return NULL;
    AUTO_CLOSE int fd = memfd_create("gnu_debugdata", MFD_CLOEXEC);
    CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, EMBEDDED_LIMIT, 0);
    stream.next_in = packed.data;
    stream.avail_in = packed.size;
    while (status == LZMA_OK && stream.total_out < EMBEDDED_LIMIT) {
        uint8_t block[BLOCK_SIZE];
        stream.next_out = block;
        stream.avail_out = sizeof(block);
        status = lzma_code(&stream, LZMA_FINISH);
        if (!file_write_all(fd, block, sizeof(block) - stream.avail_out))
            return NULL;
    }
    return status == LZMA_STREAM_END ? elf_file_create_debug(take_fd(&fd)) : NULL;
}
