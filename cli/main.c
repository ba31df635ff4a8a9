#include <fcntl.h>

#include "cli/command_line.h"
#include "cli/help.h"
#include "cli/message.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/lazy/library.h"

static void exit_for_lack_of_memory(void)
{
    static const char text[] = "prof: error: out of memory\n";
    file_write_all(STDERR_FILENO, text, sizeof(text) - 1);
    _exit(STATUS_FAILED);
}

static void exit_for_lack_of_library(const char *reason)
{
    struct error error = {0};
    error_set(&error, "load a library: %s", reason);
    error_hint(&error, "install the package that has it, or install prof again");
    message_error(&error);
    _exit(STATUS_FAILED);
}

/*
 * If a standard descriptor is closed, a result file could take its number and receive our messages.
 * The stand-in fails every write, and a target still finds the descriptor closed.
 */
static void occupy_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    closep(&fd);
}

static bool run(char *const *words, int *exit_status, struct error *error)
{
    CLEANUP(command_line_deinit) struct command_line line;
    if (!command_line_parse(words, &line, error))
        return false;
    message_set_quiet(arguments_switch(&line.arguments, "quiet", false));

    if (line.wants_help)
        return help_print_action(line.action, line.arguments.subject, error);
    if (line.wanted_choices) {
        choices_print(line.wanted_choices, 0);
        return true;
    }
    return line.action->run(&line.arguments, exit_status, error);
}

static bool flush_output(struct error *error)
{
    if (fflush(stdout) != 0)
        return error_system(error, "write to stdout");
    return !ferror(stdout) || error_set(error, "write to stdout: some output was lost");
}

int main(int argc, char **argv)
{
    alloc_set_failure_handler(exit_for_lack_of_memory);
    lazy_library_set_failure_handler(exit_for_lack_of_library);
    occupy_standard_descriptors();

    struct error error = {0};
    int exit_status = STATUS_DONE;
    if (run(argv + (argc > 0), &exit_status, &error) && flush_output(&error))
        return exit_status;
    message_error(&error);
    return error.is_usage ? STATUS_USAGE : STATUS_FAILED;
}
