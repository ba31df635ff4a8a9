#include "cli/suggest.h"

#include <ctype.h>

#include "common/buffer.h"

enum {
    LONGEST_WORD = 64,
    MAX_SUGGESTIONS = 4,
    SHORTEST_FRAGMENT = 3,
};

void word_list_deinit(struct word_list *words)
{
    array_deinit(words);
}

char *word_list_join(const struct word_list *words, const char *prefix)
{
    struct buffer text = {0};
    for (size_t i = 0; i < words->count; i++) {
        if (i > 0)
            buffer_append_text(&text, i + 1 == words->count ? " or " : ", ");
        buffer_printf(&text, "%s%s", prefix, words->items[i]);
    }
    return buffer_take_text(&text);
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours each count as one. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_WORD), b_length = strnlen(b, LONGEST_WORD);
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

struct word_list suggest_nearest(const char *word, const struct word_list *candidates)
{
    struct word_list nearest = {0};
    size_t length = strnlen(word, LONGEST_WORD), tolerance = (length + 1) / 3, best = tolerance;
    array_for_each(candidate, candidates) {
        size_t distance = edit_distance(word, *candidate);
        if (length >= SHORTEST_FRAGMENT && strcasestr(*candidate, word))
            distance = MIN(distance, tolerance);
        if (distance < best) {
            best = distance;
            nearest.count = 0;
        }
        if (distance == best && nearest.count < MAX_SUGGESTIONS)
            array_push(&nearest, *candidate);
    }
    return nearest;
}
