/*
 * What prof offers a shell for the word that is being typed. It is printed as lines:
 *
 *   FALLBACK N       what the shell completes by itself if no line follows: `nothing`, `files`,
 *                    `folders` or `hosts`, after the word's first N bytes; or `command`, for a
 *                    program's own command line, which starts at word N
 *   WORD<tab>HELP    each candidate for the rest of the word; no space follows a final = or :
 */
#pragma once

#include "cli/choices.h"
#include "common/array.h"

struct offer {
    const char *word; /* as far as it is typed */
    const char *rest; /* the end of it, which is to be completed */
    const char *fallback;
    size_t command_start;
    ARRAY(char *) lines;
};

void offer_deinit(struct offer *offer);

/* Adds `name` with `suffix`, if that fits what is typed and is harmless on a terminal. */
void offer_add(struct offer *offer, const char *name, const char *suffix, const char *help);
void offer_add_choices(struct offer *offer, const struct choices *choices, const char *suffix);
/* Each of the words between spaces or bars. */
void offer_add_words(struct offer *offer, const char *words);

void offer_print(const struct offer *offer);
