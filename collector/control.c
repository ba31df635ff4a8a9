#include "collector/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/clock.h"

#define REQUEST_TIMEOUT_NS NS_PER_S

enum {
    BACKLOG = 16,
    REPLY_TIMEOUT_S = 120
};

struct control {
    int dir_fd;
    int listener;
    int client;
    uint64_t accepted_ns;
    bool is_serving;
};

/* By way of the directory's descriptor, since a socket's path may have only 107 bytes. */
static struct sockaddr_un socket_address(int dir_fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" CONTROL_SOCKET,
             dir_fd);
    return address;
}

static bool refuse_steering(const char *result_dir, struct error *error)
{
    if (errno == EACCES || errno == EPERM) {
        error_set(error, "the collection into %s belongs to another user", result_dir);
        return error_hint(error, "only its owner and root can steer it");
    }
    if (errno != ENOENT && errno != ECONNREFUSED)
        return error_system(error, "cannot reach the collection into %s", result_dir);
    error_usage(error, "no collection into %s is running", result_dir);
    return error_hint(error, "name the result directory of a running one with -r");
}

/* Sets errno on failure. */
static int connect_to(const char *result_dir, int flags)
{
    AUTO_CLOSE int dir_fd = open(result_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int fd = dir_fd < 0 ? -1 : socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0);
    struct sockaddr_un address = socket_address(dir_fd);
    struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_S};
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        return -1;
    return take_fd(&fd);
}

bool control_is_listening(const char *result_dir)
{
    AUTO_CLOSE int fd = connect_to(result_dir, SOCK_NONBLOCK);
    return fd >= 0 || (errno != ENOENT && errno != ECONNREFUSED);
}

bool control_send(const char *result_dir, const struct control_request *request,
                  struct control_reply *reply, struct error *error)
{
    AUTO_CLOSE int fd = connect_to(result_dir, 0);
    if (fd < 0)
        return refuse_steering(result_dir, error);
    if (send(fd, request, sizeof(*request), MSG_NOSIGNAL) != sizeof(*request) ||
        recv(fd, reply, sizeof(*reply), 0) != sizeof(*reply)) {
        error_set(error, "the collection into %s did not answer", result_dir);
        return error_hint(error, "it may have just ended, be suspended, or belong to another user");
    }
    reply->text[sizeof(reply->text) - 1] = '\0';
    return !reply->failed || error_set(error, "%s", reply->text);
}

struct control *control_create(const char *result_dir, struct error *error)
{
    AUTO_CLOSE int dir_fd = open(result_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int fd =
        dir_fd < 0 ? -1 : socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = socket_address(dir_fd);
    /* The file takes the mode that the socket has when it is bound. */
    if (fd < 0 || fchmod(fd, S_IRUSR | S_IWUSR) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, BACKLOG) < 0) {
        error_system(error, "cannot make a socket in %s", result_dir);
        return NULL;
    }
    struct control *control = NEW(struct control);
    *control = (struct control){take_fd(&dir_fd), take_fd(&fd), .client = -1};
    return control;
}

void control_close(struct control *control)
{
    if (control->listener >= 0)
        unlinkat(control->dir_fd, CONTROL_SOCKET, 0);
    closep(&control->listener);
    closep(&control->dir_fd);
}

void control_destroy(struct control *control)
{
    control_close(control);
    closep(&control->client);
    free(control);
}

static bool may_steer(int client)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);
    return getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

bool control_receive(struct control *control, struct control_request *request)
{
    if (control->is_serving)
        return false;
    if (control->client < 0) {
        /* accept4() makes a socket before it looks, which is dear for every round. */
        if (poll(&(struct pollfd){control->listener, POLLIN, 0}, 1, 0) <= 0)
            return false;
        control->client = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        control->accepted_ns = monotonic_ns();
        if (control->client >= 0 && !may_steer(control->client))
            closep(&control->client);
        if (control->client < 0)
            return false;
    }
    ssize_t got = recv(control->client, request, sizeof(*request), 0);
    if (got < 0 && errno == EAGAIN && monotonic_ns() - control->accepted_ns < REQUEST_TIMEOUT_NS)
        return false;
    control->is_serving = got == sizeof(*request) && request->verb < CONTROL_VERB_COUNT;
    request->text[sizeof(request->text) - 1] = '\0';
    if (!control->is_serving)
        closep(&control->client);
    return control->is_serving;
}

void control_answer(struct control *control, const struct control_reply *reply)
{
    if (control->is_serving)
        send(control->client, reply, sizeof(*reply), MSG_NOSIGNAL);
    closep(&control->client);
    control->is_serving = false;
}
