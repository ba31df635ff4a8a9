#include "cli/action.h"
#include "cli/message.h"
#include "cli/report_query.h"
#include "cli/result_location.h"
#include "cli/search_dirs.h"
#include "cli/source_dirs.h"
#include "cli/value.h"
#include "cli/viewer_input.h"
#include "collector/signals.h"
#include "common/clock.h"
#include "report/web/server.h"

static const struct cli_option options[] = {
    {"result-dir", "r", "DIR",
     .help = "The result to show. Default: the newest in the working directory. With a second, the "
             "difference: the first minus the second.",
     .is_repeatable = true},
    USER_DATA_DIR_OPTION,
    SEARCH_DIR_OPTION,
    {"port", NULL, "PORT", .help = "The port on 127.0.0.1. Default: any that is free."},
    SOURCE_SEARCH_DIR_OPTION,
    {0},
};

static bool read_endpoint(const struct arguments *arguments, struct web_endpoint *endpoint,
                          struct error *error)
{
    uint64_t port;
    if (!value_parse_integer("-port", arguments_value(arguments, "port", "0"), 0, UINT16_MAX, &port,
                             error))
        return false;
    endpoint->port = port;
    return web_address_parse("127.0.0.1", &endpoint->address);
}

static bool serve(struct viewer *viewer, const struct web_endpoint *endpoint, struct error *error)
{
    CLEANUP(signals_deinit) struct signals signals;
    signals_init(&signals);
    struct web_server *server = web_server_create(
        &(struct web_server_options){endpoint, .handler = viewer_serve, .context = viewer}, error);
    if (!server)
        return endpoint->port && error_hint(error, "leave -port out to get any that is free");
    message_notice("open this URL in a browser; Ctrl-C stops the viewer");
    bool is_announced = (puts(web_server_url(server)) >= 0 && fflush(stdout) == 0) ||
                        error_system(error, "write to stdout");
    if (is_announced)
        viewer_prepare(viewer);
    while (is_announced && !signals_wait(&signals, 3600 * NS_PER_S))
        continue;
    web_server_destroy(server);
    return is_announced;
}

static bool run(const struct arguments *arguments, UNUSED int *exit_status, struct error *error)
{
    struct web_endpoint endpoint;
    if (!read_endpoint(arguments, &endpoint, error))
        return false;
    CLEANUP(viewer_input_deinit) struct viewer_input input;
    return viewer_input_init(&input, arguments, error) && serve(input.viewer, &endpoint, error);
}

const struct action action_view = {
    .option = {.name = "view",
               .help = "Show a result in the browser: serve it, and print its URL."},
    .option_tables = {options, report_query_options},
    .examples =
        (const char *const[]){
            "prof -view",
            "prof -view -r r001hs -r r000hs",
            NULL,
        },
    .run = run,
};
