/* Which files may be read as sources. Internal to the source finder. */
#pragma once

#include <stdbool.h>

#include "common/array.h"
#include "common/buffer.h"

enum {
    MAX_SOURCE_SIZE = 16 << 20
};

struct source_access {
    bool is_confined;
    ARRAY(char *) trusted; /* real paths of the folders and jars that the user vouches for */
};

void source_access_trust(struct source_access *access, const char *path);
void source_access_deinit(struct source_access *access);

bool is_source_name(const char *name);
/* `real_path` has no link and no `..` in it. */
bool source_access_allows(const struct source_access *access, const char *real_path);
/* Replaces `text` by the file's bytes, if it is a source that may be read. */
bool source_access_read(const struct source_access *access, const char *path, struct buffer *text);
