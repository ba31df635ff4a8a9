#include <stdio.h>

#include "cli/action.h"
#include "cli/installation.h"
#include "cli/terminal.h"
#include "collector/doctor.h"
#include "common/agent_wire.h"
#include "common/cleanup.h"
#include "common/text.h"

enum {
    TOPIC_WIDTH = 15,
    VERDICT_WIDTH = 9
};

static const struct {
    const char *word;
    const char *colour;
} verdicts[] = {
    [VERDICT_YES] = {"yes", "\033[32m"},
    [VERDICT_LIMITED] = {"limited", "\033[33m"},
    [VERDICT_NO] = {"no", "\033[31m"},
};

/* Lines are not wrapped, so that a command can be copied. */
static void print_finding(const struct finding *finding, bool in_colour)
{
    AUTO_FREE char *detail = text_printable(finding->detail);
    printf("%-*s%s%-*s%s%s\n", TOPIC_WIDTH, finding->topic,
           in_colour ? verdicts[finding->verdict].colour : "", VERDICT_WIDTH,
           verdicts[finding->verdict].word, in_colour ? "\033[0m" : "", detail);
    if (finding->remedy)
        printf("%*sfix: %s\n", TOPIC_WIDTH + VERDICT_WIDTH, "", finding->remedy);
}

static bool run(UNUSED const struct arguments *arguments, UNUSED int *exit_status,
                struct error *error)
{
    AUTO_FREE char *agent_path = installation_path("lib/" AGENT_LIBRARY, error);
    if (!agent_path)
        return false;
    CLEANUP(findings_deinit) struct findings findings = {0};
    doctor_examine(&findings, agent_path);
    array_for_each(finding, &findings.all)
        print_finding(finding, terminal_wants_colour(STDOUT_FILENO));
    return true;
}

const struct action action_doctor = {
    .option = {.name = "doctor",
               .help = "Say what this machine and user may do, and how to lift each limit."},
    .run = run,
};
