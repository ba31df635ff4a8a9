/*
 * Most values follow from an option's row: its choices, its usual values, or a placeholder such as
 * DIR. The others are looked up on the machine.
 */
#include "cli/completion/values.h"

#include "cli/analyses.h"
#include "cli/knobs.h"
#include "cli/result_location.h"
#include "collector/attach/process_search.h"
#include "collector/container/container_search.h"
#include "common/cleanup.h"
#include "common/text.h"
#include "result/directory.h"

static void skip_listed(struct offer *offer)
{
    const char *comma = strrchr(offer->rest, ',');
    if (comma)
        offer->rest = comma + 1;
}

static void add_pid(void *offer, pid_t pid, const char *name)
{
    AUTO_FREE char *number = string_format("%d", pid);
    offer_add(offer, number, "", name);
}

static void offer_pids(struct offer *offer, UNUSED const struct command_line *line)
{
    process_visit_all(add_pid, offer);
}

static void add_process(void *context, UNUSED pid_t pid, const char *name)
{
    struct offer *offer = context;
    offer_add(offer, name, "", "");
    /* A main class also goes by its simple name, which unlike a file's ending is capitalised. */
    const char *dot = strrchr(name, '.');
    if (dot && offer->rest[0] && dot[1] >= 'A' && dot[1] <= 'Z')
        offer_add(offer, dot + 1, "", name);
}

static void offer_processes(struct offer *offer, UNUSED const struct command_line *line)
{
    process_visit_all(add_process, offer);
}

static void add_container(void *offer, const struct container *container, const char *name)
{
    AUTO_FREE char *id = string_format("%.*s", CONTAINER_SHORT_ID_LENGTH, container->id);
    offer_add(offer, name ?: id, "", name ? id : "");
}

static void offer_containers(struct offer *offer, UNUSED const struct command_line *line)
{
    container_visit_all(add_container, offer);
}

static void offer_hosts(struct offer *offer, UNUSED const struct command_line *line)
{
    static const char scheme[] = "ssh:";
    if (!text_starts_with(offer->rest, scheme)) {
        offer_add(offer, scheme, "", "");
        return;
    }
    const char *at = strchr(offer->rest, '@');
    offer->rest = at ? at + 1 : offer->rest + strlen(scheme);
    offer->fallback = "hosts";
}

/* The results in the folder that is typed. Without any, the shell leads on to other folders. */
static void offer_results(struct offer *offer, const struct command_line *line)
{
    offer->fallback = "files";
    AUTO_FREE char *typed_folder =
        string_format("%.*s", (int)(path_base_name(offer->rest) - offer->rest), offer->rest);
    AUTO_FREE char *folder = result_location_of(&line->arguments, typed_folder);
    CLEANUP(closedirp) DIR *entries = opendir(folder[0] ? folder : ".");
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        AUTO_FREE char *name = string_format("%s%s", typed_folder, entry->d_name);
        AUTO_FREE char *path = result_location_of(&line->arguments, name);
        struct error ignored;
        if (entry->d_name[0] != '.' && text_starts_with(name, offer->rest) &&
            (text_ends_with(name, ".zip") || result_directory_check(path, &ignored)))
            offer_add(offer, name, "", "");
    }
}

static void offer_knobs(struct offer *offer, const struct command_line *line)
{
    unsigned analyses = line->action == &action_collect_with
                            ? ANALYSIS_EVENTS
                            : analyses_bits(&analysis_types, line->arguments.subject);
    const struct cli_option *knob;
    for (size_t i = 0; (knob = knobs_at(analyses, i)); i++) {
        AUTO_FREE char *start = string_format("%s=", knob->name);
        if (text_starts_with(offer->rest, start)) {
            offer->rest += strlen(start);
            offer_values(offer, knob, line);
            return;
        }
        offer_add(offer, start, "", knob->help);
    }
}

static const struct {
    const char *option;
    void (*add)(struct offer *offer, const struct command_line *line);
} lookups[] = {
    {"target-pid", offer_pids},
    {"target-process", offer_processes},
    {"target-container", offer_containers},
    {"target-system", offer_hosts},
    {"result-dir", offer_results},
    {"knob", offer_knobs},
};

void offer_values(struct offer *offer, const struct cli_option *option,
                  const struct command_line *line)
{
    for (size_t i = 0; i < COUNT_OF(lookups); i++) {
        if (text_equals(option->name, lookups[i].option)) {
            lookups[i].add(offer, line);
            return;
        }
    }
    const char *placeholder = option->argument;
    if (text_ends_with(placeholder, ",...") || option->choices == &analysis_types)
        skip_listed(offer);

    if (option->choices)
        offer_add_choices(offer, option->choices, strchr(placeholder, '=') ? "=" : "");
    else if (option->usual_values)
        offer_add_words(offer, option->usual_values);
    else if (strchr(placeholder, '|'))
        offer_add_words(offer, placeholder);
    else if (text_equals(placeholder, "BOOL"))
        offer_add_words(offer, "true false");
    else if (text_starts_with(placeholder, "function="))
        offer_add_words(offer, "function=");
    else if (text_equals(placeholder, "DIR"))
        offer->fallback = "folders";
    else if (text_equals(placeholder, "FILE"))
        offer->fallback = "files";
}
