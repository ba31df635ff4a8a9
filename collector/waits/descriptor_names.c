#include "collector/waits/descriptor_names.h"

#include <arpa/inet.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <sys/xattr.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

#define LISTING_CREDIT_NS NS_PER_S

enum {
    MAX_TABLE_SIZE = 64 << 20,
    MAX_KNOWN_SOCKETS = 1 << 17,
    /* Reading the kernel's tables of sockets may take this part of our time. */
    LISTING_DUTY = 30,
    MAX_COLUMNS = 10,
};

/* Columns of /proc/net/tcp and udp, and of /proc/net/unix. */
enum {
    INET_LOCAL = 1,
    INET_REMOTE,
    INET_STATE,
    INET_INODE = 9,
    UNIX_INODE = 6,
    UNIX_PATH,
};

/* By the kernel's name for the protocol, which for Unix sockets may go on. */
static const struct protocol {
    const char *name;
    const char *table;
    const char *label;
} protocols[] = {
    {"TCPv6", "tcp6", "tcp"}, {"TCP", "tcp", "tcp"},    {"UDPv6", "udp6", "udp"},
    {"UDP", "udp", "udp"},    {"UNIX", "unix", "unix"},
};

struct endpoint {
    char host[INET6_ADDRSTRLEN + 2];
    unsigned port;
};

void descriptor_names_deinit(struct descriptor_names *names)
{
    map_deinit_values(&names->sockets);
}

/* The address is written as one or four 32-bit words, each in the machine's byte order. */
static struct endpoint parse_endpoint(const char *text)
{
    struct in6_addr address = {0};
    size_t length = strcspn(text, ":"), words = MIN(length / 8, (size_t)4);
    for (size_t i = 0; i < words; i++) {
        char digits[9] = {0};
        memcpy(digits, text + 8 * i, 8);
        address.s6_addr32[i] = strtoul(digits, NULL, 16);
    }
    struct endpoint endpoint = {.port = text[length] ? strtoul(text + length + 1, NULL, 16) : 0};
    char host[INET6_ADDRSTRLEN];
    bool is_v6 = words == 4 && !IN6_IS_ADDR_V4MAPPED(&address);
    inet_ntop(is_v6 ? AF_INET6 : AF_INET, &address.s6_addr32[words == 4 && !is_v6 ? 3 : 0], host,
              sizeof(host));
    snprintf(endpoint.host, sizeof(endpoint.host), is_v6 ? "[%s]" : "%s", host);
    return endpoint;
}

/* A client's port differs each time, so it is left out. The kernel lists listeners first. */
static char *name_inet_socket(const char *label, char **columns, struct map *listening_ports)
{
    struct endpoint local = parse_endpoint(columns[INET_LOCAL]);
    struct endpoint remote = parse_endpoint(columns[INET_REMOTE]);
    if (strtoul(columns[INET_STATE], NULL, 16) == TCP_LISTEN)
        map_put(listening_ports, local.port, listening_ports);
    if (!remote.port)
        return string_format("%s port %u", label, local.port);
    return map_get(listening_ports, local.port)
               ? string_format("%s from %s to port %u", label, remote.host, local.port)
               : string_format("%s to %s:%u", label, remote.host, remote.port);
}

static void list_sockets(struct descriptor_names *names, pid_t tid, const struct protocol *protocol)
{
    AUTO_FREE char *path = string_format("/proc/%d/net/%s", tid, protocol->table);
    CLEANUP(buffer_deinit) struct buffer table = {0};
    CLEANUP(map_deinit) struct map listening_ports = {0};
    if (!file_read(path, MAX_TABLE_SIZE, &table, &(struct error){0}))
        return;
    bool is_unix = text_equals(protocol->label, "unix");
    char *rest = buffer_text(&table);
    strsep(&rest, "\n"); /* the titles */
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *columns[MAX_COLUMNS] = {0}, *place;
        for (size_t i = 0; i < MAX_COLUMNS; i++)
            columns[i] = strtok_r(i ? NULL : line, is_unix && i == UNIX_PATH ? "" : " ", &place);
        const char *inode = columns[is_unix ? UNIX_INODE : INET_INODE];
        if (!inode)
            continue;
        char *name = !is_unix ? name_inet_socket(protocol->label, columns, &listening_ports)
                     : columns[UNIX_PATH] ? string_format("unix %s", columns[UNIX_PATH])
                                          : string_copy("unix socket");
        free(map_put(&names->sockets, strtoull(inode, NULL, 10), name));
    }
}

static char *name_socket(struct descriptor_names *names, pid_t tid, const char *link,
                         uint64_t inode)
{
    const char *known = map_get(&names->sockets, inode);
    if (known)
        return string_copy(known);
    char name[32] = {0};
    getxattr(link, "system.sockprotoname", name, sizeof(name) - 1);
    const struct protocol *protocol = protocols;
    while (!text_starts_with(name, protocol->name))
        if (++protocol == protocols + COUNT_OF(protocols))
            return string_copy("socket");

    uint64_t now_ns = monotonic_ns(), start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (now_ns >= names->next_listing_ns) {
        if (names->sockets.count > MAX_KNOWN_SOCKETS)
            map_deinit_values(&names->sockets);
        list_sockets(names, tid, protocol);
        names->next_listing_ns = MAX(names->next_listing_ns, now_ns - LISTING_CREDIT_NS) +
                                 (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * LISTING_DUTY;
    }
    known = map_get(&names->sockets, inode);
    return known ? string_copy(known) : string_format("%s socket", protocol->label);
}

char *descriptor_name(struct descriptor_names *names, pid_t tid, int fd)
{
    char link[64], target[PATH_MAX];
    snprintf(link, sizeof(link), "/proc/%d/fd/%d", tid, fd);
    ssize_t length = readlink(link, target, sizeof(target) - 1);
    if (length <= 0)
        return NULL;
    target[length] = '\0';
    if (text_starts_with(target, "socket:["))
        return name_socket(names, tid, link, strtoull(target + strlen("socket:["), NULL, 10));
    if (text_starts_with(target, "pipe:["))
        return string_copy("pipe");
    if (text_equals(target, "anon_inode:[eventpoll]"))
        return string_copy("epoll");
    if (!text_starts_with(target, "anon_inode:"))
        return string_copy(target);
    const char *kind = target + strlen("anon_inode:");
    kind += *kind == '[';
    return string_format("%.*s", (int)strcspn(kind, "]"), kind);
}
