/*
 * Values in a chunk of a JFR recording. The chunk's own metadata says what fields each type has,
 * so fields are found by name, and one reader serves every JDK and async-profiler.
 */
#pragma once

#include "common/array.h"
#include "common/buffer.h"
#include "common/cursor.h"
#include "common/map.h"
#include "result/import_budget.h"

enum jfr_encoding {
    JFR_STRUCT,
    JFR_VARINT,
    JFR_STRING,
    JFR_BYTE,
    JFR_FLOAT,
    JFR_DOUBLE,
};

struct jfr_field {
    const char *name;
    uint64_t type_id;
    const struct jfr_type *type; /* NULL if it was not declared */
    bool is_constant;            /* stored as the id of one of its type's constants */
    bool is_array;
    double ns_per_unit; /* of a span of time; otherwise 0 */
};

struct jfr_type {
    const char *name;
    enum jfr_encoding encoding;
    ARRAY(struct jfr_field) fields;
    struct map constants;         /* from ids to their first bytes */
    struct import_budget *budget; /* once it is spent, every value is absent */
};

/* What is absent has no type, and yields 0, "" or more that is absent. */
struct jfr_value {
    const struct jfr_type *type;
    const struct jfr_field *field; /* that holds it, if any */
    struct cursor in;              /* over the chunk, at the value */
};

/* Seven bits a byte, but all eight of the ninth. */
uint64_t jfr_varint(struct cursor *in);
/* Steps over a value. */
void jfr_skip(struct cursor *in, const struct jfr_type *type);
/* Steps over a string, and appends it as UTF-8 unless `out` is NULL. */
void jfr_read_string(struct cursor *in, const struct jfr_type *string_type, struct buffer *out);

struct jfr_value jfr_get(struct jfr_value value, const char *field_name);
int64_t jfr_number(struct jfr_value value);
/* Of a string, or of a type that only wraps one. Replaces the contents of `out`. */
char *jfr_text(struct jfr_value value, struct buffer *out);

/* Where the value lies, which tells a constant from all others. 0 if it is absent. */
static inline uint64_t jfr_place(struct jfr_value value)
{
    return value.type ? value.in.offset : 0;
}
