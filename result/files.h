/*
 * The files of a result, in a directory or in an archive. Internal to result/. A path inside an
 * archive is written as if the archive were the directory. Nothing is ever unpacked onto a disk.
 */
#pragma once

#include "common/array.h"
#include "common/buffer.h"
#include "common/error.h"

#define NAMES_FILE "names"
#define SOURCES_FOLDER "sources"
#define ARCHIVE_COMMENT "made by prof"

enum {
    MAX_PACKED_SOURCE_BYTES = 64 << 20, /* of all together */
};

struct result_files {
    char *path;
    struct zip *zip; /* NULL for a directory */
    char *top;       /* the folder in the archive that holds the result: "" or "NAME/" */
    ARRAY(const char *) entries; /* their names, in byte order */
};

/* Checks the format's version too. Deinitialise it whether this fails or not. */
bool result_files_init(struct result_files *files, const char *path, struct error *error);
void result_files_deinit(struct result_files *files);

/* A descriptor to read by offset, or -1. A missing file gives the system code ENOENT. */
int result_files_open(const struct result_files *files, const char *path, struct error *error);

/* The entries of `dir` with that prefix and suffix, as sorted paths. */
struct path_list {
    ARRAY(char *) paths;
};
bool path_list_init(struct path_list *list, const char *dir, const char *prefix, const char *suffix,
                    struct error *error);
bool result_files_list(const struct result_files *files, struct path_list *list, const char *dir,
                       const char *prefix, const char *suffix, struct error *error);
void path_list_deinit(struct path_list *list);

/* Any name as a relative path that stays inside its folder, whoever unpacks it. */
char *archive_entry_name(const char *name);
/* The stored names of an archive's sources, in that form. */
void result_files_list_sources(const struct result_files *files, struct path_list *list);
/* Replaces the contents of `text`. False if there is no such source, or it is damaged. */
bool result_files_read_source(const struct result_files *files, const char *name,
                              struct buffer *text);
