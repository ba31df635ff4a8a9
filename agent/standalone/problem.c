#include "agent/standalone/problem.h"

#include <stdarg.h>
#include <stdio.h>

static void put_line(struct problem *problem, const char *prefix, const char *format,
                     va_list arguments)
{
    int used = snprintf(problem->text, sizeof(problem->text), "%s", prefix);
    vsnprintf(problem->text + used, sizeof(problem->text) - used, format, arguments);
    for (char *letter = problem->text; *letter; letter++)
        if ((unsigned char)*letter < ' ' || *letter == 0x7f)
            *letter = '?';
}

bool problem_set(struct problem *problem, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_line(problem, "", format, arguments);
    va_end(arguments);
    return false;
}

bool problem_usage(struct problem *problem, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_line(problem, "in the agent's options: ", format, arguments);
    va_end(arguments);
    problem->is_usage = true;
    return false;
}
