#include "agent/sampler/exec_environment.h"

#include <string.h>
#include <unistd.h>

#include "common/agent_wire.h"

#define SETTING "LD_PRELOAD="
#define SEPARATORS ": "

struct entry {
    size_t index, count; /* of the variable, and of all */
    size_t start, end;   /* of the agent's path in it; both 0 if it is not there */
};

static struct entry find_agent(char *const *environment)
{
    struct entry entry = {0};
    for (; environment && environment[entry.count]; entry.count++) {
        const char *text = environment[entry.count], *name;
        if (strncmp(text, SETTING, strlen(SETTING)) != 0 ||
            !(name = strstr(text, "/" AGENT_LIBRARY)))
            continue;
        entry.index = entry.count;
        entry.start = name - text;
        entry.end = entry.start + strcspn(name, SEPARATORS);
        while (entry.start > strlen(SETTING) && !strchr(SEPARATORS, text[entry.start - 1]))
            entry.start--;
    }
    return entry;
}

size_t exec_environment_size(char *const *environment)
{
    enum {
        MAX_PATH_SIZE = 512 /* the caller's stack may be small */
    };
    struct entry entry = find_agent(environment);
    char path[MAX_PATH_SIZE] = "";
    if (!entry.end || entry.end - entry.start >= sizeof(path))
        return 0;
    memcpy(path, environment[entry.index] + entry.start, entry.end - entry.start);
    /* Unlike open(), this leaves out the capabilities that the exec will take away. */
    if (access(path, R_OK) == 0)
        return 0;
    return (entry.count + 1) * sizeof(char *) + strlen(environment[entry.index]) + 1;
}

char *const *exec_environment_copy(char *const *environment, void *room)
{
    struct entry entry = find_agent(environment);
    char **copy = memcpy(room, environment, (entry.count + 1) * sizeof(*copy));
    const char *text = environment[entry.index], *rest = text + entry.end;
    rest += strspn(rest, SEPARATORS);
    copy[entry.index] = memcpy(copy + entry.count + 1, text, entry.start);
    memcpy(copy[entry.index] + entry.start, rest, strlen(rest) + 1);
    return copy;
}
