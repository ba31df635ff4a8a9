/* Finds the source files that a result names, on this machine. */
#pragma once

#include "common/buffer.h"
#include "result/reader.h"

struct source_finder;

/*
 * `search_dirs` is NULL-terminated, or NULL, and may name source jars too. They come before the
 * folders that the result names, and those before the current one.
 */
struct source_finder *source_finder_create(const struct result *result,
                                           const char *const *search_dirs);
/* Takes NULL too. */
void source_finder_destroy(struct source_finder *finder);

/* `file` is the id of a stored name. Returns an absolute path that the finder owns, or NULL. */
const char *source_finder_find(struct source_finder *finder, uint32_t file, bool is_java);

/*
 * A result is untrusted, and may name any file. So only files that are named like sources are ever
 * read. Call this too if the text leaves the user's terminal, in a page or an archive: then only
 * the search folders, the current one and the system's public sources are read, wherever a link
 * leads.
 */
void source_finder_confine(struct source_finder *finder);

/*
 * Replaces `text` by the file's bytes: from the archive that the result is, a folder, a source jar
 * or the JDK's src.zip. Returns where they came from, valid until the next call; or NULL.
 */
const char *source_finder_read(struct source_finder *finder, uint32_t file, bool is_java,
                               struct buffer *text);
