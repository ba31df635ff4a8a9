#include "collector/agent_link.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "common/buffer.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"

struct agent_link {
    int fd;
    struct agent_channel *shared; /* the target can write anything here at any time */
    uint64_t consumed;
    uint64_t dropped;
    struct buffer body;
};

void agent_token_create(char token[AGENT_TOKEN_SIZE + 1])
{
    uint64_t bits;
    if (getrandom(&bits, sizeof(bits), GRND_NONBLOCK) != sizeof(bits))
        bits = hash_word(clock_ns(CLOCK_REALTIME)) ^ getpid();
    snprintf(token, AGENT_TOKEN_SIZE + 1, "%016lx", bits);
}

static int open_channel(pid_t pid, const char *token)
{
    AUTO_FREE char *dir = string_format("/proc/%d/fd", pid);
    AUTO_FREE char *wanted = string_format("/memfd:" AGENT_CHANNEL_PREFIX "%s (deleted)", token);
    CLEANUP(closedirp) DIR *entries = opendir(dir);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        char link[128] = "";
        if (readlinkat(dirfd(entries), entry->d_name, link, sizeof(link) - 1) < 0 ||
            !text_equals(link, wanted))
            continue;
        /* The descriptor may by now be another, which we must not open unless it is a plain file.
         */
        AUTO_CLOSE int handle = openat(dirfd(entries), entry->d_name, O_PATH | O_CLOEXEC);
        struct stat status;
        if (handle < 0 || fstat(handle, &status) < 0 || !S_ISREG(status.st_mode) ||
            status.st_size != sizeof(struct agent_channel))
            return -1;
        AUTO_FREE char *reopen = string_format("/proc/self/fd/%d", handle);
        return open(reopen, O_RDWR | O_CLOEXEC);
    }
    return -1;
}

struct agent_link *agent_link_connect(pid_t pid, const char *token)
{
    AUTO_CLOSE int fd = open_channel(pid, token);
    int seals = fd < 0 ? -1 : fcntl(fd, F_GET_SEALS);
    struct stat status;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) < 0 ||
        status.st_size != sizeof(struct agent_channel))
        return NULL;
    struct agent_channel *shared =
        mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED)
        return NULL;
    if (shared->version != AGENT_WIRE_VERSION || flock(fd, LOCK_SH | LOCK_NB) < 0) {
        munmap(shared, sizeof(*shared));
        return NULL;
    }
    shared->connected = 1;
    struct agent_link *link = NEW(struct agent_link);
    link->fd = take_fd(&fd);
    link->shared = shared;
    return link;
}

void agent_link_destroy(struct agent_link *link)
{
    agent_link_allow_exit(link);
    munmap(link->shared, sizeof(*link->shared));
    close(link->fd);
    buffer_deinit(&link->body);
    free(link);
}

uint32_t agent_link_features(const struct agent_link *link)
{
    return link->shared->features;
}

static void consume(struct agent_link *link, void *out, size_t size)
{
    size_t offset = link->consumed % AGENT_RING_SIZE, first = MIN(size, AGENT_RING_SIZE - offset);
    memcpy(out, link->shared->ring + offset, first);
    memcpy((uint8_t *)out + first, link->shared->ring, size - first);
    link->consumed += size;
}

static bool apply(const struct agent_record_header *header, struct cursor body,
                  struct code_map *code_map, agent_record_handler *handle, void *context)
{
    switch (header->type) {
    case AGENT_METHOD_LOADED:
        return code_map_add_method(code_map, body, header->time_ns);
    case AGENT_METHOD_UNLOADED:
        code_map_remove_method(code_map, cursor_varint(&body), header->time_ns);
        return true;
    case AGENT_STUB: {
        uint64_t address = cursor_varint(&body), size = cursor_varint(&body);
        const char *name = cursor_string(&body);
        return !body.failed && code_map_add_stub(code_map, address, size, name);
    }
    default:
        handle(context, header, body);
        return true;
    }
}

uint64_t agent_link_drain(struct agent_link *link, struct code_map *code_map,
                          agent_record_handler *handle, void *context)
{
    uint64_t written = link->shared->written, dropped = link->shared->dropped;
    uint64_t lost = dropped - link->dropped;
    link->dropped = dropped;
    while (link->consumed != written) {
        struct agent_record_header header;
        uint64_t waiting = written - link->consumed;
        consume(link, &header, sizeof(header));
        if (waiting > AGENT_RING_SIZE || waiting < sizeof(header) + header.body_size) {
            link->consumed = written;
            lost++;
            break;
        }
        link->body.size = 0;
        uint8_t *body = buffer_extend(&link->body, header.body_size);
        consume(link, body, header.body_size);
        lost += !apply(&header, cursor_over(body, header.body_size), code_map, handle, context);
    }
    link->shared->consumed = link->consumed;
    return lost;
}

bool agent_link_wants_exit(const struct agent_link *link)
{
    return link->shared->exiting && !link->shared->may_exit;
}

void agent_link_allow_exit(struct agent_link *link)
{
    link->shared->may_exit = 1;
}
