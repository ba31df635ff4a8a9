#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "cli/action.h"
#include "cli/collect_schedule.h"
#include "cli/message.h"
#include "cli/result_location.h"
#include "collector/control.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

enum {
    SEND_ATTEMPTS = 3
};

static const struct choices verbs = {
    .noun = "command",
    .items =
        (const struct choice[]){
            [CONTROL_PAUSE] = {"pause", "Record nothing until it is resumed."},
            [CONTROL_RESUME] = {"resume", "Record again."},
            [CONTROL_STOP] = {"stop", "Save the result, and end a program that prof started."},
            [CONTROL_DETACH] = {"detach", "Save the result, and leave the target running."},
            [CONTROL_MARK] = {"mark", "Note this moment in the result, with NAME if one follows."},
            [CONTROL_STATUS] = {"status", "Print how the collection stands."},
            [CONTROL_SNAPSHOT] = {"snapshot", "Save a copy of the result so far, print its path, "
                                              "and go on."},
            {0},
        },
};

static const struct cli_option options[] = {
    {"result-dir", "r", "DIR",
     .help = "The collection's result, or the name that it was given with -r. Default: the newest "
             "running one in the working directory."},
    USER_DATA_DIR_OPTION,
    {0},
};

static bool read_request(const struct arguments *arguments, struct control_request *request,
                         struct error *error)
{
    size_t verb;
    if (!choices_find(&verbs, arguments->subject, &verb, error))
        return false;
    if (arguments_value_at(arguments, "result-dir", 1))
        return error_usage(error,
                           "-command steers one collection, but -result-dir was given twice");
    request->verb = verb;
    const char *name = arguments->operands[0];
    if (!name)
        return true;
    if (verb != CONTROL_MARK) {
        error_usage(error, "-command %s does not expect '%s'", arguments->subject, name);
        return error_hint(error, "name the collection with -r DIR");
    }
    if (arguments->operands[1]) {
        error_usage(error, "a mark has one name, but '%s' follows it", arguments->operands[1]);
        return error_hint(error, "put the options first, and quote a name that has spaces");
    }
    if (strlen(name) >= sizeof(request->text))
        return error_usage(error, "a mark's name may have %zu bytes at most",
                           sizeof(request->text) - 1);
    memcpy(request->text, name, strlen(name));
    return true;
}

static char *find_collection(const struct arguments *arguments, struct error *error)
{
    const char *parent = result_location_parent(arguments);
    AUTO_FREE char *pattern = result_location_pattern(arguments, NULL);
    char *dir = result_directory_find_if(parent, pattern, control_is_listening);
    if (!dir && pattern) {
        AUTO_FREE char *series = result_pattern_numbered(pattern);
        dir = result_directory_find_if(parent, series, control_is_listening);
    }
    /* Trying it tells a collection that has ended from one that we may not see. */
    if (dir || pattern)
        return dir ? dir : TAKE(pattern);
    error_usage(error, "no collection is running in %s",
                text_equals(parent, ".") ? "the working directory" : parent);
    error_hint(error, "name the result directory of a running one with -r");
    return NULL;
}

static bool has_stopped_listening(const char *dir)
{
    AUTO_FREE char *socket = string_format("%s/" CONTROL_SOCKET, dir);
    return access(socket, F_OK) != 0 && errno == ENOENT;
}

/* A rotating collection drops the requests that it has not read when it moves to its next result.
 */
static bool send_request(const struct arguments *arguments, const struct control_request *request,
                         struct control_reply *reply, struct error *error)
{
    for (int attempt = 0; attempt < SEND_ATTEMPTS; attempt++) {
        *error = (struct error){0};
        reply->failed = false;
        AUTO_FREE char *dir = find_collection(arguments, error);
        if (dir && control_send(dir, request, reply, error))
            return true;
        if (dir && (reply->failed || !has_stopped_listening(dir)))
            break;
    }
    return false;
}

static void print_status(const struct control_reply *reply, const char *path)
{
    printf("State: %s\n", reply->is_paused ? "paused" : "collecting");
    printf("Result: %s\n", path);
    if (reply->target_pid)
        printf("Target PID: %" PRIu32 "\n", reply->target_pid);
    printf("Collector PID: %" PRIu32 "\n", reply->collector_pid);
    printf("Elapsed Time: %.3fs\n", (double)reply->elapsed_ns / NS_PER_S);
    printf("Samples: %" PRIu64 "\n", reply->samples);
    printf("Lost Samples: %" PRIu64 "\n", reply->lost);
    printf("Result Size: %.3f MB\n", (double)reply->stored_bytes / BYTES_PER_MB);
}

static void print_reply(enum control_verb verb, const struct control_reply *reply)
{
    AUTO_FREE char *path = text_printable(reply->text);
    if (verb == CONTROL_STATUS)
        print_status(reply, path);
    else if (verb == CONTROL_SNAPSHOT)
        puts(path);
    else if (verb == CONTROL_STOP || verb == CONTROL_DETACH)
        message_notice("the collection has stopped; its result is %s", path);
    else if (verb == CONTROL_MARK)
        message_notice("set a mark in %s", path);
    else
        message_notice("the collection into %s is %s", path,
                       reply->is_paused ? "paused" : "resumed");
}

static bool run(const struct arguments *arguments, UNUSED int *exit_status, struct error *error)
{
    struct control_request request = {0};
    struct control_reply reply;
    if (!read_request(arguments, &request, error) ||
        !send_request(arguments, &request, &reply, error))
        return false;
    print_reply(request.verb, &reply);
    return true;
}

const struct action action_command = {
    .option = {"command", "C", "COMMAND", .help = "Steer a running collection.", .choices = &verbs},
    .option_tables = {options},
    .operands = "[NAME]",
    .examples =
        (const char *const[]){
            "prof -command stop -r r000hs",
            "prof -command mark 'cache is warm'",
            "prof -report summary -r \"$(prof -command snapshot)\"",
            NULL,
        },
    .run = run,
};
