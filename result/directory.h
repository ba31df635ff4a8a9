/* Names, creates and finds result directories. Returned paths belong to the caller. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

#define RESULT_DEFAULT_PATTERN "r@@@{at}"
#define COLLECT_HINT "name one with -r DIR, or make one with: prof -collect hotspots -- PROGRAM"

struct result_name {
    const char *pattern;  /* a path with `@@@`, `{at}`, `{pid}`, `{host}` and `{time}` */
    const char *analysis; /* the short name that `{at}` stands for */
    pid_t pid;
    unsigned long least_number; /* for `@@@` */
};

bool result_name_is_numbered(const struct result_name *name);
/* 0 if it is not numbered. */
unsigned long result_name_next_number(const struct result_name *name);
char *result_name_path(const struct result_name *name, unsigned long number);
/* Sets the error for a name that is taken, and returns NULL. */
char *result_refuse_existing(const char *dir, struct error *error);
/* Adds the remedy for a result that could not be written, and returns false. */
bool result_hint_other_place(struct error *error);

/*
 * Creates a result without parts, and the folders above it. An empty directory is taken; one with
 * anything in it is a usage error, with `system_code` EEXIST.
 */
char *result_directory_create(const struct result_name *name, struct error *error);
/* Makes it the newest, as it is when it has just been closed. */
void result_directory_touch(const char *dir);
/* False only if it surely has none. */
bool result_directory_has_parts(const char *dir);
/* Deletes a result: only the files that prof makes, and their folders once empty. */
void result_directory_remove(const char *dir);

/* The newest result that a pattern could have named; a plain path is returned as it is. */
char *result_directory_find(const char *pattern, struct error *error);
/* The newest result directly inside `parent`, whatever its name. */
char *result_directory_newest(const char *parent, struct error *error);

/*
 * The same two, among the results that pass a test, which may be NULL. A NULL pattern means any
 * result directly inside `parent`. NULL if there is none.
 */
char *result_directory_find_if(const char *parent, const char *pattern,
                               bool (*passes)(const char *dir));

/* The pattern of a series of results: with `-@@@` added, unless it is numbered already. */
char *result_pattern_numbered(const char *pattern);

/* Checks that `dir` is a result in a format that this release reads. */
bool result_directory_check(const char *dir, struct error *error);
/* The same for the text of its format file. */
bool result_format_check(const char *dir, const char *text, struct error *error);

/* This machine's name, fit for a file name. */
char *result_host_name(void);
