/*
 * The socket is abstract, so it leaves no file and any user's process can reach it. Its name is
 * public; the token that must come with a descriptor is only in the target's environment.
 */
#include "collector/software/reception.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "collector/agent_link.h"
#include "common/cleanup.h"
#include "common/file.h"

enum {
    BACKLOG = 4096,
    MAX_CALLERS = 64,
};

struct reception {
    int fd;
    const char *token;
    ARRAY(int) callers; /* they have connected, and sent nothing yet */
};

static void ask_for_preload(struct child *child, const struct preload *preload, const char *token,
                            const char *socket_id, const struct sample_plan *plan)
{
    AUTO_FREE char *status = file_read_text("/proc/self/status");
    AUTO_FREE char *options = string_format(
        "%s=" AGENT_OPTION_CHANNEL "=%s," AGENT_OPTION_COLLECTOR "=%d," SAMPLE_OPTIONS_FORMAT,
        preload->variable, token, getpid(), socket_id, plan->period_ns, plan->stack_limit,
        sample_seccomp_filters(status ? status : ""));
    child_add_variable(child, options);
    child_prepend_to_variable(child, "LD_PRELOAD", preload->path);
    /* AddressSanitizer would end a program in which another library comes before it. */
    child_prepend_to_variable(child, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

struct reception *reception_create(struct child *child, const struct preload *preload,
                                   const char *token, const struct sample_plan *plan,
                                   struct error *error)
{
    if (!preload->path || access(preload->path, R_OK) < 0) {
        error_set(error, "%s is missing from prof's lib folder", preload->library);
        return NULL;
    }
    if (strpbrk(preload->path, " :$")) {
        error_set(error, "no library whose path has a space, : or $ in it can be preloaded");
        return NULL;
    }
    char socket_id[AGENT_TOKEN_SIZE + 1];
    agent_token_create(socket_id);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, SAMPLE_SOCKET_FORMAT, getpid(),
             socket_id);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        listen(fd, BACKLOG) < 0) {
        error_system(error, "listen for the preloaded agent");
        return NULL;
    }
    ask_for_preload(child, preload, token, socket_id, plan);
    struct reception *reception = NEW(struct reception);
    reception->fd = take_fd(&fd);
    reception->token = token;
    return reception;
}

void reception_destroy(struct reception *reception)
{
    array_for_each(fd, &reception->callers)
        close(*fd);
    array_deinit(&reception->callers);
    close(reception->fd);
    free(reception);
}

/* False while the caller has sent nothing. Otherwise sets `link`, to NULL if it is none of ours. */
static bool hear(const struct reception *reception, int caller, struct sample_link **link,
                 pid_t *pid)
{
    char token[AGENT_TOKEN_SIZE];
    int fds[2] = {-1, -1}; /* alignment leaves room for two */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))];
    struct iovec text = {token, sizeof(token)};
    struct msghdr message = {.msg_iov = &text,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof(control)};
    ssize_t size = recvmsg(caller, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == EAGAIN)
        return false;
    const struct cmsghdr *header = size < 0 ? NULL : CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(header), MIN(sizeof(fds), header->cmsg_len - CMSG_LEN(0)));

    struct ucred peer = {0};
    getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
    bool is_ours = size == sizeof(token) && memcmp(token, reception->token, sizeof(token)) == 0;
    *link = is_ours && peer.pid > 0 ? sample_link_create(fds[0]) : NULL;
    *pid = peer.pid;
    closep(&fds[0]);
    closep(&fds[1]);
    return true;
}

static void dismiss(struct reception *reception, size_t index)
{
    close(reception->callers.items[index]);
    array_splice(&reception->callers, index, 1, 0);
}

/*
 * Earlier callers are heard again after each accept: a process sends before it execs and connects
 * anew, so its programs then come in their order.
 */
struct sample_link *reception_next(struct reception *reception, pid_t *pid)
{
    for (size_t accepted = 0; accepted < BACKLOG; accepted++) {
        int caller = accept4(reception->fd, NULL, NULL, SOCK_CLOEXEC);
        if (caller >= 0)
            array_push(&reception->callers, caller);
        for (size_t i = 0; i < reception->callers.count;) {
            struct sample_link *link = NULL;
            if (hear(reception, reception->callers.items[i], &link, pid))
                dismiss(reception, i);
            else
                i++;
            if (link)
                return link;
        }
        if (caller < 0)
            break;
        if (reception->callers.count > MAX_CALLERS)
            dismiss(reception, 0);
    }
    return NULL;
}
