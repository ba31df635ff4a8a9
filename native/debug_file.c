#include "native/debug_file.h"

#include <fcntl.h>
#include <lzma.h>
#include <sys/mman.h>
#include <zlib.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "native/elf_sections.h"
#include "native/rooted_file.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
    BLOCK_SIZE = 64 << 10,
    EMBEDDED_LIMIT = 256 << 20,
};

/* What a candidate must match: the build id if both have one, else the debuglink's checksum. */
struct wanted {
    const char *build_id;
    bool has_crc;
    uint32_t crc;
    ARRAY(char *) paths;
};

static void wanted_deinit(struct wanted *wanted)
{
    array_for_each(path, &wanted->paths)
        free(*path);
    array_deinit(&wanted->paths);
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

static struct elf_image *open_wanted(const struct elf_image *origin, const struct wanted *wanted,
                                     int target_root_fd)
{
    AUTO_CLOSE int own_root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    const int root_fds[] = {target_root_fd, own_root_fd};
    for (size_t i = 0; i < COUNT_OF(root_fds); i++) {
        array_for_each(path, &wanted->paths) {
            int fd = root_fds[i] >= 0 ? rooted_file_open(root_fds[i], *path) : -1;
            struct elf_image *file = fd >= 0 ? elf_file_create_debug(fd) : NULL;
            if (file && !is_same_file(file, origin) && is_wanted(file, wanted))
                return file;
            elf_image_destroy(file);
        }
    }
    return NULL;
}

static void want_by_build_id(struct wanted *wanted)
{
    const char *id = wanted->build_id;
    if (id[0])
        array_push(&wanted->paths,
                   string_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2));
}

/* `name` is relative to the folder of the image, or of its debug file. */
static void want_near_image(struct wanted *wanted, const char *image_path, const char *name)
{
    if (!image_path || !image_path[0])
        return;
    int length = (int)(path_base_name(image_path) - image_path);
    array_push(&wanted->paths, string_format("%.*s%s", length, image_path, name));
    array_push(&wanted->paths, string_format("%.*s.debug/%s", length, image_path, name));
    array_push(&wanted->paths, string_format(DEBUG_FOLDER "/%.*s%s", length, image_path, name));
}

struct elf_image *debug_file_open(struct elf_image *image, const struct debug_search *search)
{
    CLEANUP(wanted_deinit) struct wanted wanted = {.build_id = image->build_id};
    want_by_build_id(&wanted);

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
    want_by_build_id(&wanted);
    if (path[0] == '/')
        array_push(&wanted.paths, string_copy(path));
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
