/*
 * Finds the debug information that was split off an image. Each function returns NULL, or an image
 * that the caller owns and that is proven to belong to the first. Nothing comes from the network.
 */
#pragma once

#include "native/debug_folders.h"
#include "native/elf_image.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* Where separate debug files may be. */
struct debug_search {
    const char *image_path; /* as the target saw it; a debuglink is relative to its folder */
    int root_fd; /* the target's root, searched before ours and never left by a symlink; or -1 */
};

/* Has the debug files of this image looked for in `folders` too, which it borrows. */
void debug_file_search_also(struct elf_image *image, const struct debug_folders *folders);

/* A binary or a debug file with this build id, as an image that a symbolizer can do with alone. */
struct elf_image *debug_file_open_alone(const char *path, const char *build_id);

/* By build id, and then by .gnu_debuglink. */
struct elf_image *debug_file_open(struct elf_image *image, const struct debug_search *search);
/* The file into which dwz moved what several debug files share, by .gnu_debugaltlink. */
struct elf_image *debug_file_open_supplement(struct elf_image *debug_file,
                                             const struct debug_search *search);
/* MiniDebugInfo: a compressed file of symbols inside the image's .gnu_debugdata. */
struct elf_image *debug_file_open_embedded(struct elf_image *image);
