/* Java sources in zip files: source jars, and the JDK's src.zip. Internal to the source finder. */
#pragma once

#include "common/array.h"
#include "common/buffer.h"
#include "result/reader.h"

struct source_jar {
    char *path;
    bool is_jdk;
    bool was_opened;
    struct zip *zip;
};

struct source_jars {
    ARRAY(struct source_jar) list;
};

void source_jars_deinit(struct source_jars *jars);

void source_jars_add(struct source_jars *jars, const char *path);
/* Those in the folder, and where Maven and Gradle put them under it. */
void source_jars_add_folder(struct source_jars *jars, const char *folder);
/* Those beside the jars that the recorded command lines name, and the src.zip of each JVM. */
void source_jars_add_recorded(struct source_jars *jars, const struct result *result);

/* Replaces `text`, and returns `JAR!/ENTRY` for the caller to free; or NULL. */
char *source_jar_read(struct source_jar *jar, const char *name, struct buffer *text);
