/* The ELF files under the folders that the user named, by build id. Read-only once it is filled. */
#pragma once

#include "common/array.h"
#include "common/cleanup.h"
#include "common/error.h"

struct debug_folders;

struct debug_paths {
    ARRAY(char *) list;
};
void debug_paths_deinit(struct debug_paths *paths);

struct debug_folders *debug_folders_create(void);
void debug_folders_destroy(struct debug_folders *folders);
DEFINE_CLEANUP(struct debug_folders, debug_folders_destroy)

/* Looks at every file below `path`, but not across mounts or through links to folders. */
bool debug_folders_add(struct debug_folders *folders, const char *path, struct error *error);

/*
 * Appends the absolute paths at which a file with this build id may be, the system's last. The
 * caller checks what it opens. `folders` may be NULL.
 */
void debug_folders_find(const struct debug_folders *folders, const char *build_id,
                        struct debug_paths *paths);
/* A file that is called `name` or `name.debug`, but belongs to another build; or NULL. */
const char *debug_folders_namesake(const struct debug_folders *folders, const char *name,
                                   const char *build_id);
