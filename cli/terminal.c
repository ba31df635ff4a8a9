#include "cli/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/text.h"

enum {
    DEFAULT_WIDTH = 80,
    NARROWEST_PROSE = 60,
    WIDEST_PROSE = 100,
    DESCRIPTION_COLUMN = 30,
};

int terminal_width(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : DEFAULT_WIDTH;
}

bool terminal_is_capable(int fd)
{
    const char *type = getenv("TERM");
    return isatty(fd) && type && *type && !text_equals(type, "dumb");
}

bool terminal_wants_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");
    return terminal_is_capable(fd) && !(refusal && *refusal);
}

void terminal_print_definition(int indent, const char *term, const char *description)
{
    int width = terminal_width(STDOUT_FILENO);
    width = width ? MAX(NARROWEST_PROSE, MIN(width, WIDEST_PROSE)) : DEFAULT_WIDTH;

    int column = printf("%*s%s", indent, "", term);
    bool needs_new_line = column + 2 > DESCRIPTION_COLUMN;
    for (const char *word = description; *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");
        if (needs_new_line || (column > DESCRIPTION_COLUMN && column + 1 + length >= width)) {
            putchar('\n');
            column = 0;
            needs_new_line = false;
        }
        column += printf("%*s%.*s", MAX(DESCRIPTION_COLUMN - column, 1), "", length, word);
        word += length;
    }
    putchar('\n');
}
