/* Between the JVM's spelling of methods and types, and the names in a result. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

/* A method as the JVM spells it: `java/util/Map$Entry`, `get`, `(I)V`, `Map.java`. */
struct java_method_spelling {
    const char *class_name;
    const char *name;
    const char *signature;
    const char *source_file; /* may be empty */
};

/* Appends the name, the full name and the file, each with its NUL. False if it is no method. */
bool java_method_names(struct buffer *out, const struct java_method_spelling *spelling);

/* Appends `java.util.Map` for `java/util/Map`, and `byte[]` for `[B`. */
void java_class_name(struct buffer *out, const char *spelling);
/* The reverse. */
void java_class_spelling(struct buffer *out, const char *name);
/* Appends `(I[J)V` for a full name that ends in `(int, long[])`. Return types are not stored. */
void java_signature_spelling(struct buffer *out, const char *full_name);
