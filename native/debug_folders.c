#include "native/debug_folders.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "common/text.h"
#include "native/debug_file.h"
#include "native/elf_file.h"
#include "native/rooted_file.h"

#define BUILD_ID_TREE ".build-id"

struct found_file {
    char *path;
    char *build_id;
};

struct debug_folders {
    ARRAY(struct found_file) files;
    struct debug_paths trees; /* which are laid out by build id, and so need not be read */
};

void debug_paths_deinit(struct debug_paths *paths)
{
    array_for_each(path, &paths->list)
        free(*path);
    array_deinit(&paths->list);
}

struct debug_folders *debug_folders_create(void)
{
    return NEW(struct debug_folders);
}

void debug_folders_destroy(struct debug_folders *folders)
{
    array_for_each(file, &folders->files) {
        free(file->path);
        free(file->build_id);
    }
    array_deinit(&folders->files);
    debug_paths_deinit(&folders->trees);
    free(folders);
}

static void add_file(struct debug_folders *folders, int root_fd, const char *path)
{
    int fd = rooted_file_open(root_fd, path);
    struct elf_image *file = fd < 0 ? NULL : elf_file_create_debug(fd);
    if (file && file->build_id[0])
        array_push(&folders->files,
                   (struct found_file){string_copy(path), string_copy(file->build_id)});
    elf_image_destroy(file);
}

bool debug_folders_add(struct debug_folders *folders, const char *path, struct error *error)
{
    AUTO_FREE char *top = realpath(path, NULL);
    CLEANUP(closedirp) DIR *readable = top ? opendir(top) : NULL;
    FTS *walk = readable
                    ? fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL)
                    : NULL;
    if (!walk)
        return error_system(error, "cannot search %s", path);
    AUTO_CLOSE int root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (FTSENT *entry; (entry = fts_read(walk));) {
        bool is_link = entry->fts_info == FTS_SL;
        if ((is_link || entry->fts_info == FTS_D) &&
            text_equals(path_base_name(entry->fts_path), BUILD_ID_TREE)) {
            array_push(&folders->trees.list, string_copy(entry->fts_path));
            fts_set(walk, entry, FTS_SKIP);
        } else if (is_link || (entry->fts_info == FTS_F && entry->fts_statp->st_size > 0)) {
            add_file(folders, root_fd, entry->fts_path);
        }
    }
    fts_close(walk);
    return true;
}

static void find_in_tree(const char *tree, const char *build_id, struct debug_paths *paths)
{
    array_push(&paths->list, string_format("%s/%.2s/%s.debug", tree, build_id, build_id + 2));
}

void debug_folders_find(const struct debug_folders *folders, const char *build_id,
                        struct debug_paths *paths)
{
    size_t digits = strspn(build_id, "0123456789abcdef");
    if (digits < 2 || build_id[digits])
        return;
    if (folders) {
        array_for_each(file, &folders->files)
            if (text_equals(file->build_id, build_id))
                array_push(&paths->list, string_copy(file->path));
        array_for_each(tree, &folders->trees.list) {
            find_in_tree(*tree, build_id, paths);
            /* Without the suffix, it is the binary itself. */
            array_push(&paths->list, string_format("%s/%.2s/%s", *tree, build_id, build_id + 2));
        }
    }
    find_in_tree(DEBUG_FOLDER "/" BUILD_ID_TREE, build_id, paths);
}

const char *debug_folders_namesake(const struct debug_folders *folders, const char *name,
                                   const char *build_id)
{
    AUTO_FREE char *debug_name = string_format("%s.debug", name);
    array_for_each(file, &folders->files) {
        const char *base_name = path_base_name(file->path);
        if ((text_equals(base_name, name) || text_equals(base_name, debug_name)) &&
            !text_equals(file->build_id, build_id))
            return file->path;
    }
    return NULL;
}
