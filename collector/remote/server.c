#include "collector/remote/server.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "collector/remote/link.h"
#include "collector/remote/piped_child.h"
#include "common/array.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "result/directory.h"

/* Where no packet says that the other end has gone, only a write finds it out. */
#define ALIVE_PERIOD_NS (10 * NS_PER_S)

enum {
    POLL_MS = 50,
    SIGNAL_STATUS_BASE = 128
};

struct server {
    struct link link;
    ARRAY(char *) arguments;
    char *result_dir;
    struct piped_child collector;
    struct buffer message;
    struct buffer input; /* that the target has not taken yet */
    size_t input_taken;
};

static void server_deinit(struct server *server)
{
    array_for_each(argument, &server->arguments)
        free(*argument);
    array_deinit(&server->arguments);
    free(server->result_dir);
    piped_child_deinit(&server->collector);
    buffer_deinit(&server->message);
    buffer_deinit(&server->input);
}

/* Only claims the name: a collector takes an empty folder, but no result. */
static char *choose_result_dir(struct error *error)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    AUTO_FREE char *pattern =
        cache && *cache ? string_format("%s/prof/results/{time}-{pid}", cache)
                        : string_format("%s/.cache/prof/results/{time}-{pid}", home ? home : "");
    char *dir = result_directory_create(&(struct result_name){pattern, .pid = getpid()}, error);
    if (dir)
        result_directory_remove(dir);
    else
        error_hint(error, "set XDG_CACHE_HOME there to a folder that you can write to");
    return dir;
}

static bool start_collector(struct server *server, const char *program, struct error *error)
{
    if (!(server->result_dir = choose_result_dir(error)))
        return false;
    array_push(&server->arguments, string_copy(program));
    array_push(&server->arguments, string_copy("-no-summary"));
    array_push(&server->arguments, string_format("-result-dir=%s", server->result_dir));
    enum message_type type;
    while (link_receive(&server->link, &type, &server->message) && type == MESSAGE_ARGUMENT)
        array_push(&server->arguments, string_copy(buffer_text(&server->message)));
    array_push(&server->arguments, NULL);
    link_send_text(&server->link, MESSAGE_PLACE, server->result_dir);
    if (server->link.is_broken || type != MESSAGE_START)
        return error_set(error, "-" REMOTE_ACTION " is for prof's own use");
    if (!piped_child_init(&server->collector, server->arguments.items, PIPES_STDERR, error))
        return false;
    fcntl(server->collector.in, F_SETFL, O_NONBLOCK);
    return true;
}

/* False once nothing is there for now. */
static bool relay_output(struct server *server, int *fd, enum message_type type)
{
    uint8_t block[LINK_BLOCK_SIZE];
    if (poll(&(struct pollfd){*fd, POLLIN, 0}, 1, 0) <= 0)
        return false;
    ssize_t size = read(*fd, block, sizeof(block));
    if (size > 0)
        link_send(&server->link, type, block, size);
    else
        closep(fd);
    return size > 0;
}

static void relay_input(struct server *server)
{
    struct buffer *input = &server->input;
    ssize_t size = write(server->collector.in, input->data + server->input_taken,
                         input->size - server->input_taken);
    if (size < 0 && errno != EAGAIN)
        closep(&server->collector.in);
    else if (size > 0 && (server->input_taken += size) == input->size) {
        input->size = server->input_taken = 0;
        link_send(&server->link, MESSAGE_INPUT_TAKEN, NULL, 0);
    }
}

static void obey(struct server *server)
{
    enum message_type type;
    const struct buffer *body = &server->message;
    if (!link_receive(&server->link, &type, &server->message))
        return;
    if (type == MESSAGE_INPUT && body->size)
        buffer_append(&server->input, body->data, body->size);
    else if (type == MESSAGE_INPUT)
        closep(&server->collector.in);
    else if (type == MESSAGE_SIGNAL && body->size == 1)
        kill(server->collector.pid, body->data[0]);
    else if (type == MESSAGE_UNREAD && body->size == 1)
        closep(body->data[0] == STDOUT_FILENO ? &server->collector.out : &server->collector.err);
}

/* Returns the collector's wait status. */
static int relay(struct server *server)
{
    struct piped_child *collector = &server->collector;
    uint64_t alive_ns = monotonic_ns();
    bool is_told_to_end = false;
    int status = 0;
    while (waitpid(collector->pid, &status, WNOHANG) == 0) {
        struct pollfd fds[] = {{server->link.is_broken ? -1 : server->link.in, POLLIN, 0},
                               {server->input.size ? collector->in : -1, POLLOUT, 0},
                               {collector->out, POLLIN, 0},
                               {collector->err, POLLIN, 0}};
        poll(fds, COUNT_OF(fds), POLL_MS);
        if (fds[0].revents)
            obey(server);
        if (fds[1].revents && collector->in >= 0)
            relay_input(server);
        relay_output(server, &collector->out, MESSAGE_STDOUT);
        relay_output(server, &collector->err, MESSAGE_STDERR);
        if (monotonic_ns() - alive_ns >= ALIVE_PERIOD_NS) {
            link_send(&server->link, MESSAGE_ALIVE, NULL, 0);
            alive_ns = monotonic_ns();
        }
        if (server->link.is_broken && !is_told_to_end)
            is_told_to_end = kill(collector->pid, SIGTERM) == 0;
    }
    /* What the pipes hold, and no more: a child that outlives the target may go on writing. */
    for (int i = 0; i < (1 << 20) / LINK_BLOCK_SIZE; i++) {
        relay_output(server, &collector->out, MESSAGE_STDOUT);
        relay_output(server, &collector->err, MESSAGE_STDERR);
    }
    return status;
}

static bool send_file(struct server *server, const char *name, struct error *error)
{
    AUTO_CLOSE int fd = open(name, O_RDONLY | O_CLOEXEC);
    uint8_t block[LINK_BLOCK_SIZE];
    ssize_t size = -1;
    link_send_text(&server->link, MESSAGE_FILE, name);
    while (fd >= 0 && (size = read(fd, block, sizeof(block))) > 0)
        link_send(&server->link, MESSAGE_FILE_DATA, block, size);
    return size == 0 || error_system(error, "read %s/%s", server->result_dir, name);
}

static bool send_result(struct server *server, struct error *error)
{
    AUTO_CLOSE int origin = open(".", O_PATH | O_CLOEXEC);
    if (chdir(server->result_dir) != 0)
        return true; /* the collector has said why there is none */
    bool is_sent = true;
    for (const char *const *pattern = link_result_files; *pattern; pattern++) {
        CLEANUP(globfree) glob_t found = {0};
        glob(*pattern, 0, NULL, &found);
        for (size_t i = 0; is_sent && i < found.gl_pathc; i++)
            is_sent = send_file(server, found.gl_pathv[i], error);
    }
    return fchdir(origin) == 0 ? is_sent : error_system(error, "leave %s", server->result_dir);
}

bool remote_serve(const char *program, struct error *error)
{
    CLEANUP(server_deinit)
    struct server server = {{STDIN_FILENO, STDOUT_FILENO, false}, .collector = NO_PIPED_CHILD};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    dprintf(STDOUT_FILENO, "\n" LINK_GREETING "\n");
    if (!start_collector(&server, program, error))
        return false;
    int status = relay(&server);
    if (!send_result(&server, error))
        return false;
    uint8_t exit_status =
        WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    link_send(&server.link, MESSAGE_DONE, &exit_status, 1);
    for (enum message_type type; link_receive(&server.link, &type, &server.message);)
        if (type == MESSAGE_RECEIVED)
            result_directory_remove(server.result_dir);
    return true;
}
