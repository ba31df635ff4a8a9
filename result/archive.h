/* Packs an opened result into a zip file, in memory. result_open() reads such a file. */
#pragma once

#include "common/buffer.h"
#include "result/reader.h"

struct result_archive;

/* Takes in all that was opened: the segments, the later names and an archive's sources. */
struct result_archive *result_archive_create(const struct result *result, struct error *error);
void result_archive_destroy(struct result_archive *archive);
DEFINE_CLEANUP(struct result_archive, result_archive_destroy)

/* `name` is the stored one. False if there is no room left for sources, or it is in already. */
bool result_archive_add_source(struct result_archive *archive, const char *name,
                               const struct buffer *text);
/* Whether it has every file of the archive that the result is, and so may take its place. */
bool result_archive_can_replace(const struct result_archive *archive, const struct result *result);
/* Appends the file's bytes. Nothing can be added afterwards. */
bool result_archive_finish(struct result_archive *archive, struct buffer *out, struct error *error);

/* The name of the result, without its folders or an archive's suffix. The caller frees it. */
char *result_short_name(const struct result *result);
