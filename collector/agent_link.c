#include "collector/agent_link.h"

#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include "collector/agent_memory.h"
#include "common/buffer.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/hash.h"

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

struct agent_link *agent_link_connect(pid_t pid, const char *token)
{
    return agent_link_connect_ordering(pid, token, 0);
}

struct agent_link *agent_link_connect_ordering(pid_t pid, const char *token,
                                               uint32_t allocation_interval)
{
    AUTO_CLOSE int fd =
        agent_memory_open(pid, AGENT_CHANNEL_PREFIX, token, sizeof(struct agent_channel));
    struct agent_channel *shared = agent_memory_map(fd, sizeof(*shared));
    if (!shared)
        return NULL;
    if (shared->version != AGENT_WIRE_VERSION || flock(fd, LOCK_SH | LOCK_NB) < 0) {
        munmap(shared, sizeof(*shared));
        return NULL;
    }
    shared->allocation_interval = allocation_interval;
    shared->connected = 1;
    struct agent_link *link = NEW(struct agent_link);
    link->fd = take_fd(&fd);
    link->shared = shared;
    return link;
}

static void ring_bell(struct agent_link *link)
{
    link->shared->bell++;
    syscall(SYS_futex, &link->shared->bell, FUTEX_WAKE, 1);
}

void agent_link_destroy(struct agent_link *link)
{
    agent_link_allow_exit(link);
    flock(link->fd, LOCK_UN);
    ring_bell(link);
    munmap(link->shared, sizeof(*link->shared));
    close(link->fd);
    buffer_deinit(&link->body);
    free(link);
}

uint32_t agent_link_features(const struct agent_link *link)
{
    return link->shared->features;
}

void agent_link_order_sampling(struct agent_link *link, const struct sample_plan *plan)
{
    link->shared->sample_plan = *plan;
    link->shared->sampling = AGENT_SAMPLING_ORDERED;
    ring_bell(link);
}

enum agent_sampling agent_link_sampling(const struct agent_link *link)
{
    return link->shared->sampling;
}

uint32_t agent_link_allocation_answer(const struct agent_link *link)
{
    return link->shared->allocation_answer;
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
