/* What -view and -format html share: a viewer of the one or two results of `-r`. */
#pragma once

#include "cli/arguments.h"
#include "cli/suggest.h"
#include "report/viewer/viewer.h"

struct viewer_input {
    struct query query;
    struct word_list source_dirs;
    struct result *result;
    struct result *baseline; /* may be NULL */
    struct viewer *viewer;
};

/* It must stay in place, and needs viewer_input_deinit() even after a failure. */
bool viewer_input_init(struct viewer_input *input, const struct arguments *arguments,
                       struct error *error);
void viewer_input_deinit(struct viewer_input *input);

/* Does all of `-report summary -format html`. */
bool viewer_input_write_page(const struct arguments *arguments, struct error *error);
