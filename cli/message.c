#include "cli/message.h"

#include <stdarg.h>

#include "cli/terminal.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"

#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define CYAN "\033[1;36m"
#define PLAIN "\033[0m"

static bool is_quiet;

void message_set_quiet(bool quiet)
{
    is_quiet = quiet;
}

bool message_is_quiet(void)
{
    return is_quiet;
}

/* One write a line, so that it does not mix with what the target prints. */
static void print_line(const char *label, const char *colour, const char *text)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};
    buffer_append_text(&line, "prof: ");
    if (label && terminal_wants_colour(STDERR_FILENO))
        buffer_printf(&line, "%s%s:" PLAIN " ", colour, label);
    else if (label)
        buffer_printf(&line, "%s: ", label);
    text_append_printable(&line, text, strlen(text));
    buffer_append_byte(&line, '\n');
    file_write_all(STDERR_FILENO, line.data, line.size);
}

static void print_formatted(const char *label, const char *colour, const char *format,
                            va_list arguments)
{
    char text[4096];
    vsnprintf(text, sizeof(text), format, arguments);
    print_line(label, colour, text);
}

void message_notice(const char *format, ...)
{
    if (is_quiet)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_formatted(NULL, NULL, format, arguments);
    va_end(arguments);
}

void message_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_formatted("warning", YELLOW, format, arguments);
    va_end(arguments);
}

void message_error(const struct error *error)
{
    print_line("error", RED, error->message);
    if (*error->hint)
        print_line("hint", CYAN, error->hint);
}
