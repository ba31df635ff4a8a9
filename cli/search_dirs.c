#include "cli/search_dirs.h"

#include <errno.h>

#include "cli/message.h"

struct debug_folders *search_dirs_read(const struct arguments *arguments, struct error *error)
{
    CLEANUP(debug_folders_destroyp) struct debug_folders *folders = debug_folders_create();
    const char *dir;
    for (size_t i = 0; (dir = arguments_value_at(arguments, "search-dir", i)); i++) {
        if (debug_folders_add(folders, dir, error))
            continue;
        error->is_usage = error->system_code == ENOENT || error->system_code == ENOTDIR;
        error_hint(error, "-search-dir takes a readable folder that holds debug files");
        return NULL;
    }
    return TAKE(folders);
}

static void describe_lack(const struct result *result, const struct debug_folders *folders,
                          const struct module_outcome *outcome)
{
    const struct module_row *module = result_module(result, outcome->module);
    const char *name = result_string(result, module->name);
    const char *build_id = result_string(result, module->build_id);
    AUTO_FREE char *remedy = *build_id ? string_format("build id %s", build_id)
                                       : string_copy("no build id, so no file can be matched");
    if (outcome->without_symbol)
        message_notice("%s still lacks symbols for %zu of %zu addresses (%s)", name,
                       outcome->without_symbol, outcome->addresses, remedy);
    else
        message_notice("%s has names, but still lacks lines (%s)", name, remedy);
    const char *namesake = *build_id ? debug_folders_namesake(folders, name, build_id) : NULL;
    if (namesake && !outcome->improved)
        message_warning("%s was not used: it belongs to another build of %s", namesake, name);
}

void describe_finalizing(const struct result *result, const struct debug_folders *folders,
                         const struct finalize_outcome *outcome)
{
    array_for_each(module, &outcome->modules)
        if (module->improved)
            message_notice("%s: improved %zu of %zu addresses, from %s",
                           result_string(result, result_module(result, module->module)->name),
                           module->improved, module->addresses, module->debug_path);
    array_for_each(module, &outcome->modules)
        if (module->without_symbol || !module->with_line)
            describe_lack(result, folders, module);
}

bool search_dirs_apply(const struct arguments *arguments, struct result *result,
                       struct error *error)
{
    if (!arguments_value(arguments, "search-dir", NULL))
        return true;
    CLEANUP(debug_folders_destroyp)
    struct debug_folders *folders = search_dirs_read(arguments, error);
    CLEANUP(finalize_outcome_deinit) struct finalize_outcome outcome = {0};
    if (!folders || !result_finalize(result, folders, &outcome, error))
        return false;
    describe_finalizing(result, folders, &outcome);
    return true;
}
