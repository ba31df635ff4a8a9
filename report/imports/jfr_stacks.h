/* Turns the stack traces and threads of one JFR chunk into rows, each once. */
#pragma once

#include "report/imports/jfr_value.h"
#include "result/import.h"

struct jfr_stacks {
    struct import *import;
    uint32_t process;
    struct map stacks, methods, threads; /* by their place in the chunk */
    struct buffer text;
};

void jfr_stacks_deinit(struct jfr_stacks *stacks);

struct imported_stack jfr_stack(struct jfr_stacks *stacks, struct jfr_value trace);
uint32_t jfr_thread(struct jfr_stacks *stacks, struct jfr_value thread);
/* The id of a string's text, or of a class's name. */
uint32_t jfr_object_name(struct jfr_stacks *stacks, struct jfr_value object);
