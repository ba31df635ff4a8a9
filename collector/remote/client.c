#include "collector/remote/client.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "collector/remote/link.h"
#include "collector/signals.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"

struct client {
    struct remote_collection *collection;
    struct link link;
    int signal_fd;
    struct buffer message;
    char *place; /* of the result there */
    int file;    /* that is arriving */
    bool may_send_input;
    bool is_done;
};

static bool is_result_file(const char *name)
{
    for (const char *const *pattern = link_result_files; *pattern; pattern++)
        if (fnmatch(*pattern, name, FNM_PATHNAME | FNM_PERIOD) == 0)
            return true;
    return false;
}

static bool begin_file(struct client *client, const char *name, struct error *error)
{
    if (!is_result_file(name))
        return error_set(error, "the other side sent a file that is no part of a result");
    AUTO_FREE char *path = string_format("%s/%s", client->collection->result_dir, name);
    AUTO_FREE char *folder = string_copy(path);
    mkdir(dirname(folder), 0777);
    closep(&client->file);
    client->file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    client->collection->has_result = true;
    return client->file >= 0 || error_system(error, "create %s", path);
}

/* ssh makes its stderr non-blocking, which is ours too, and after `2>&1` also our stdout. */
static bool write_patiently(int fd, const struct buffer *bytes)
{
    for (size_t done = 0; done < bytes->size;) {
        ssize_t written = write(fd, bytes->data + done, bytes->size - done);
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (written < 0 && errno != EINTR)
            return false;
        done += MAX(written, 0);
    }
    return true;
}

/* After `| head` the target's writes fail, as they would here. The result still comes. */
static void relay_output(struct client *client, int fd)
{
    if (!write_patiently(fd, &client->message) && errno == EPIPE)
        link_send(&client->link, MESSAGE_UNREAD, &(uint8_t){fd}, 1);
}

static bool take_message(struct client *client, struct error *error)
{
    enum message_type type;
    struct buffer *body = &client->message;
    if (!link_receive(&client->link, &type, body))
        return true;
    switch (type) {
    case MESSAGE_PLACE:
        free(client->place);
        client->place = text_printable(buffer_text(body));
        return true;
    case MESSAGE_INPUT_TAKEN:
        client->may_send_input = true;
        return true;
    case MESSAGE_STDOUT:
    case MESSAGE_STDERR:
        relay_output(client, type == MESSAGE_STDOUT ? STDOUT_FILENO : STDERR_FILENO);
        return true;
    case MESSAGE_FILE:
        return begin_file(client, buffer_text(body), error);
    case MESSAGE_FILE_DATA:
        return file_write_all(client->file, body->data, body->size) ||
               error_system(error, "write to %s", client->collection->result_dir);
    case MESSAGE_DONE:
        client->collection->exit_status = (uint8_t)buffer_text(body)[0];
        client->is_done = true;
        return true;
    default:
        return true;
    }
}

static void relay_input(struct client *client)
{
    /* Small enough for ssh's pipe, so that sending it never waits. */
    uint8_t block[LINK_BLOCK_SIZE / 2];
    ssize_t size = read(STDIN_FILENO, block, sizeof(block));
    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    link_send(&client->link, MESSAGE_INPUT, block, MAX(size, 0));
    client->may_send_input = false;
}

static void relay_signal(struct client *client)
{
    struct signalfd_siginfo received;
    if (read(client->signal_fd, &received, sizeof(received)) == sizeof(received))
        link_send(&client->link, MESSAGE_SIGNAL, &(uint8_t){received.ssi_signo}, 1);
}

/* A job in the background would be stopped for reading its terminal. */
static bool may_read_input(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground < 0 || foreground == getpgrp();
}

static bool converse(struct client *client, struct error *error)
{
    struct remote_collection *collection = client->collection;
    for (char *const *argument = collection->arguments; *argument; argument++)
        link_send_text(&client->link, MESSAGE_ARGUMENT, *argument);
    link_send(&client->link, MESSAGE_START, NULL, 0);
    client->may_send_input = collection->relays_input;
    while (!client->is_done && !client->link.is_broken) {
        struct pollfd fds[] = {
            {client->link.in, POLLIN, 0},
            {client->signal_fd, POLLIN, 0},
            {client->may_send_input && may_read_input() ? STDIN_FILENO : -1, POLLIN, 0}};
        poll(fds, COUNT_OF(fds), -1);
        if (fds[0].revents && !take_message(client, error))
            return false;
        if (fds[1].revents)
            relay_signal(client);
        if (fds[2].revents && may_read_input())
            relay_input(client);
    }
    if (!client->is_done)
        return error_set(error, "the connection to %s was lost", collection->host.destination);
    if (client->file >= 0 && close(take_fd(&client->file)) != 0)
        return error_system(error, "write to %s", collection->result_dir);
    link_send(&client->link, MESSAGE_RECEIVED, NULL, 0);
    return true;
}

bool remote_collect(struct remote_collection *collection, struct error *error)
{
    struct signals signals;
    signals_init(&signals);
    sigset_t requests = signals_requests(&signals);
    struct client client = {collection, .signal_fd = signalfd(-1, &requests, SFD_CLOEXEC),
                            .file = -1};
    struct piped_child ssh = NO_PIPED_CHILD;
    bool succeeded = remote_login(&ssh, &collection->host, collection->root, client.signal_fd,
                                  collection->observer, error);
    client.link = (struct link){ssh.out, ssh.in, false};
    succeeded = succeeded && converse(&client, error);
    if (!succeeded && client.place)
        error_hint(error,
                   "the collection there stops, and what it has is in %s:%s; `scp -r` "
                   "fetches it",
                   collection->host.destination, client.place);
    remote_logout(&ssh);
    closep(&client.file);
    closep(&client.signal_fd);
    buffer_deinit(&client.message);
    free(client.place);
    signals_deinit(&signals);
    return succeeded;
}
