/* Finds what the user probably meant by a word that is not valid. */
#pragma once

#include "common/array.h"
#include "common/error.h"

struct word_list {
    const char **items;
    size_t count;
    size_t capacity;
};

void word_list_deinit(struct word_list *words);
/* "a, b or c", with `prefix` before each. The caller owns the result. */
char *word_list_join(const struct word_list *words, const char *prefix);

/* The few candidates that are closest to `word`; empty if none is close. */
struct word_list suggest_nearest(const char *word, const struct word_list *candidates);
