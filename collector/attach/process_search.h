/* Finds running processes by what /proc and their files say. None of them is touched. */
#pragma once

#include <sys/types.h>

#include "common/array.h"
#include "common/error.h"

/*
 * The one process, other than ourselves, whose executable has this name, or whose main class
 * (simple or full) or jar has. No match and several matches are usage errors.
 */
bool process_search(const char *name, pid_t *pid, struct error *error);

/* For each process that this user may attach to, a name that it is found by: any bytes. */
typedef void process_visitor(void *context, pid_t pid, const char *name);
void process_visit_all(process_visitor *visit, void *context);

/* The texts are printable, and NULL where there is nothing to tell. */
struct listed_jvm {
    pid_t pid;
    char *user;
    char *container;
    char *release;
    char *main; /* a class or a jar; for a program that embeds a JVM, the program */
};

struct jvm_list {
    ARRAY(struct listed_jvm) jvms;
};

bool process_list_jvms(struct jvm_list *list, struct error *error);
void jvm_list_deinit(struct jvm_list *list);
