/*
 * A function's source and its instructions, each with its weight. The weights are those of the
 * profile, so its filters and modes apply. All texts are printable UTF-8 that the listing owns.
 */
#pragma once

#include "report/profile.h"
#include "report/source/function_set.h"
#include "report/source_finder.h"

struct source_line {
    uint32_t number;  /* 0 for the time that has no line, which comes last */
    const char *text; /* with tabs expanded; NULL if the source was not found */
    uint64_t self;
    uint64_t total; /* with what the line calls */
};

struct source_section {
    const char *file;   /* as the result names it; may be "" */
    const char *origin; /* a path, or `ARCHIVE!/ENTRY`; NULL if the source was not found */
    /* Rising. With the source, the function's lines and a few around; else those with weight. */
    ARRAY(struct source_line) lines;
};

struct source_listing {
    ARRAY(struct source_section) sections; /* the function's own file first; mostly the only one */
    const char *note;                      /* what is missing and how to get it; or NULL */
    struct string_table texts;
};

struct source_listing source_listing_build(const struct profile *profile,
                                           struct function_set functions,
                                           struct source_finder *finder);
void source_listing_deinit(struct source_listing *listing);

struct assembly_line {
    uint64_t address;
    const char *text;     /* Intel syntax; NULL if the code is not known */
    const char *callee;   /* the name of what it calls or jumps to outside; or NULL */
    uint64_t jump_target; /* an address in the same body; or 0 */
    uint32_t line;        /* in the listed function; 0 if unknown */
    uint32_t loop_depth;  /* the number of machine loops around it */
    const char *inlined;  /* the innermost function inlined here into the listed one; or NULL */
    uint64_t weight;      /* of the samples at this instruction */
    bool follows_gap;     /* instructions of the caller were left out before it */
};

/* One compilation or native function that holds code of the listed function. */
struct assembly_body {
    const char *title;    /* such as "C2 compilation 31 of Main.run" */
    const char *function; /* whose code it is: another one, if the listed one is inlined there */
    uint64_t weight;
    /* Rising. Of a caller's code, only what was inlined; of unknown code, only what has weight. */
    ARRAY(struct assembly_line) lines;
};

struct assembly_listing {
    ARRAY(struct assembly_body) bodies; /* the heaviest first */
    const char *note;                   /* what is missing and how to get it; or NULL */
    struct string_table texts;
};

/* `search_dirs` may hold binaries whose code the result lacks. It is NULL-terminated, or NULL. */
struct assembly_listing assembly_listing_build(const struct profile *profile,
                                               struct function_set functions,
                                               const char *const *search_dirs);
void assembly_listing_deinit(struct assembly_listing *listing);
