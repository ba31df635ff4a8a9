#include "cli/completion/offer.h"

#include "common/cleanup.h"
#include "common/text.h"

void offer_deinit(struct offer *offer)
{
    array_for_each(line, &offer->lines)
        free(*line);
    array_deinit(&offer->lines);
}

/* Without its full stop, and without the sentences that follow. */
static int first_sentence_length(const char *text)
{
    const char *end = strstr(text, ". ");
    return (int)(end ? (size_t)(end - text) : strlen(text) - text_ends_with(text, "."));
}

void offer_add(struct offer *offer, const char *name, const char *suffix, const char *help)
{
    AUTO_FREE char *word = string_format("%s%s", name, suffix);
    AUTO_FREE char *printable = text_printable(word);
    if (!word[0] || !text_starts_with(word, offer->rest) || !text_equals(word, printable))
        return;
    AUTO_FREE char *start = string_format("%s\t", word);
    array_for_each(line, &offer->lines)
        if (text_starts_with(*line, start))
            return;
    AUTO_FREE char *shown = text_printable(help);
    array_push(&offer->lines, string_format("%s%.*s", start, first_sentence_length(shown), shown));
}

void offer_add_choices(struct offer *offer, const struct choices *choices, const char *suffix)
{
    struct choice choice;
    for (size_t i = 0; (choice = choices_at(choices, i)).name; i++)
        if (choice.help)
            offer_add(offer, choice.name, suffix, choice.help);
}

void offer_add_words(struct offer *offer, const char *words)
{
    AUTO_FREE char *copy = string_copy(words);
    for (char *rest = copy, *word; (word = strsep(&rest, " |"));)
        offer_add(offer, word, "", "");
}

void offer_print(const struct offer *offer)
{
    printf("%s %zu\n", offer->fallback,
           offer->command_start ?: (size_t)(offer->rest - offer->word));
    array_for_each(line, &offer->lines)
        puts(*line);
}
