#include "cli/choices.h"

#include "cli/suggest.h"
#include "cli/terminal.h"
#include "common/cleanup.h"
#include "common/text.h"

struct choice choices_at(const struct choices *choices, size_t index)
{
    return choices->at ? choices->at(index) : choices->items[index];
}

bool choices_find(const struct choices *choices, const char *word, size_t *index,
                  struct error *error)
{
    CLEANUP(word_list_deinit) struct word_list listed = {0};
    struct choice choice;
    for (size_t i = 0; (choice = choices_at(choices, i)).name; i++) {
        if (text_equals(choice.name, word)) {
            *index = i;
            return true;
        }
        if (choice.help)
            array_push(&listed, choice.name);
    }

    AUTO_FREE char *all = word_list_join(&listed, "");
    error_usage(error, "unknown %s '%s'", choices->noun, word);
    CLEANUP(word_list_deinit) struct word_list nearest = suggest_nearest(word, &listed);
    if (!nearest.count)
        return error_hint(error, "use %s", all);
    AUTO_FREE char *suggestion = word_list_join(&nearest, "");
    return error_hint(error, "did you mean %s?", suggestion);
}

void choices_print(const struct choices *choices, int indent)
{
    struct choice choice;
    for (size_t i = 0; (choice = choices_at(choices, i)).name; i++)
        if (choice.help)
            terminal_print_definition(indent, choice.name, choice.help);
}
