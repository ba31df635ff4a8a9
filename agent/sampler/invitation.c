#include "agent/sampler/invitation.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A filter that a sandbox has added may kill the program for a system call of ours. */
static bool is_in_sandbox(unsigned collector_filters)
{
    static char status[1 << 16]; /* all of the user's groups come before that line */
    int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return prctl(PR_GET_SECCOMP) > 0 && !collector_filters;
    ssize_t size = read(fd, status, sizeof(status) - 1);
    close(fd);
    status[size > 0 ? size : 0] = '\0';
    return sample_seccomp_filters(status) > collector_filters;
}

bool invitation_accept(struct invitation *invitation, const char *options, const char *library)
{
    const char *preloaded = getenv("LD_PRELOAD");
    unsigned filters;
    invitation->follows_children = !getenv(AGENT_VARIABLE_NO_CHILDREN);
    return preloaded && strstr(preloaded, library) && !getauxval(AT_SECURE) &&
           channel_address_parse(options, &invitation->collector) &&
           (options = strstr(options, "socket=")) &&
           /* NOLINTNEXTLINE(cert-err34-c): prof wrote the numbers. */
           sscanf(options, SAMPLE_OPTIONS_PATTERN, invitation->socket_id,
                  &invitation->plan.period_ns, &invitation->plan.stack_limit, &filters) == 4 &&
           (invitation->follows_children || getppid() == invitation->collector.collector_pid) &&
           !is_in_sandbox(filters);
}

/* Once the collector has gone, anyone can take its socket's name. */
static bool connect_to_collector(const struct invitation *invitation, int fd,
                                 struct channel_address *seen_from_here)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, SAMPLE_SOCKET_FORMAT,
             invitation->collector.collector_pid, invitation->socket_id);
    struct ucred peer;
    socklen_t size = sizeof(peer);
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;
    seen_from_here->collector_pid = peer.pid;
    return peer.uid == 0 || peer.uid == geteuid();
}

int invitation_connect(const struct invitation *invitation, struct channel_address *collector)
{
    *collector = invitation->collector;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect_to_collector(invitation, fd, collector))
        return fd;
    close(fd);
    return -1;
}

bool invitation_send_memory(const struct invitation *invitation, int socket_fd, int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = {0};
    struct iovec token = {(void *)invitation->collector.token, AGENT_TOKEN_SIZE};
    struct msghdr message = {.msg_iov = &token,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof(control)};
    struct cmsghdr *header = (struct cmsghdr *)control;
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(fd)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof(fd));
    return sendmsg(socket_fd, &message, MSG_NOSIGNAL) == AGENT_TOKEN_SIZE;
}
