#include "agent/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/memfd.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"

#define CONNECT_TIMEOUT_NS (10 * NS_PER_S)
#define CONNECT_POLL_NS (20 * NS_PER_MS)
#define EXIT_TIMEOUT_NS NS_PER_S
#define BURST_PATIENCE_NS NS_PER_S
#define POLL_NS (250 * NS_PER_US)

enum {
    MAX_CHANNELS = 8,
    WATCHER_STACK_SIZE = 256 << 10
};

struct channel {
    struct agent_channel *shared; /* NULL for a free slot */
    uint64_t written;             /* our own copy, which a faulty collector cannot change */
    int fd;
    pid_t collector_pid;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct channel channels[MAX_CHANNELS];
static atomic_int open_count;
static pthread_t bursting_thread;
static uint64_t burst_patience_ns;

static bool collector_may_come(const struct channel *channel)
{
    return channel->collector_pid <= 0 || kill(channel->collector_pid, 0) == 0 || errno != ESRCH;
}

/* Call with the lock held. */
static void release(struct channel *channel)
{
    munmap(channel->shared, sizeof(*channel->shared));
    close(channel->fd);
    channel->shared = NULL;
    open_count--;
}

static void *watch_collector(void *argument)
{
    struct channel *channel = argument;
    prctl(PR_SET_NAME, "prof agent");
    uint64_t deadline_ns = monotonic_ns() + CONNECT_TIMEOUT_NS;
    while (!channel->shared->connected && collector_may_come(channel) &&
           monotonic_ns() < deadline_ns)
        sleep_ns(CONNECT_POLL_NS);
    while (flock(channel->fd, LOCK_EX) < 0 && errno == EINTR)
        continue;
    pthread_mutex_lock(&lock);
    release(channel);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static bool start_watcher(struct channel *channel)
{
    /* The thread inherits the mask, so that none of the target's signals lands on it. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, WATCHER_STACK_SIZE);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, watch_collector, channel) == 0;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

static bool map_shared_memory(struct channel *channel, const char *token)
{
    char name[sizeof(AGENT_CHANNEL_PREFIX) + AGENT_TOKEN_SIZE];
    snprintf(name, sizeof(name), AGENT_CHANNEL_PREFIX "%s", token);
    channel->fd = (int)syscall(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (channel->fd < 0)
        return false;
    /* Sealed, so that neither side can give the other a SIGBUS. */
    void *memory = MAP_FAILED;
    if (ftruncate(channel->fd, sizeof(*channel->shared)) == 0 &&
        fcntl(channel->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        memory = mmap(NULL, sizeof(*channel->shared), PROT_READ | PROT_WRITE, MAP_SHARED,
                      channel->fd, 0);
    if (memory == MAP_FAILED) {
        close(channel->fd);
        return false;
    }
    channel->shared = memory;
    open_count++;
    return true;
}

bool channel_open(const char *token, pid_t collector_pid, uint32_t features)
{
    pthread_mutex_lock(&lock);
    struct channel *channel = channels;
    while (channel < channels + MAX_CHANNELS && channel->shared)
        channel++;
    bool opened = channel < channels + MAX_CHANNELS && map_shared_memory(channel, token);
    if (opened) {
        channel->written = 0;
        channel->collector_pid = collector_pid;
        channel->shared->features = features;
        channel->shared->version = AGENT_WIRE_VERSION;
        if (!(opened = start_watcher(channel)))
            release(channel);
    }
    pthread_mutex_unlock(&lock);
    /* Under Yama only an ancestor may read us, unless we say otherwise. */
    if (opened && collector_pid > 0)
        prctl(PR_SET_PTRACER, (unsigned long)collector_pid);
    return opened;
}

bool channels_are_open(void)
{
    return open_count > 0;
}

static void write_bytes(struct channel *channel, const void *bytes, size_t size)
{
    size_t offset = channel->written % AGENT_RING_SIZE;
    size_t first = size < AGENT_RING_SIZE - offset ? size : AGENT_RING_SIZE - offset;
    memcpy(channel->shared->ring + offset, bytes, first);
    memcpy(channel->shared->ring, (const uint8_t *)bytes + first, size - first);
    channel->written += size;
}

static bool has_room(const struct channel *channel, size_t size)
{
    return channel->written - channel->shared->consumed <= AGENT_RING_SIZE - size;
}

void channels_begin_burst(void)
{
    pthread_mutex_lock(&lock);
    bursting_thread = pthread_self();
    burst_patience_ns = BURST_PATIENCE_NS;
    pthread_mutex_unlock(&lock);
}

void channels_end_burst(void)
{
    pthread_mutex_lock(&lock);
    burst_patience_ns = 0;
    pthread_mutex_unlock(&lock);
}

/* Lets go of the lock meanwhile, so that no other thread waits with it. */
static void wait_for_room_in_burst(const struct channel *channel, size_t size)
{
    while (burst_patience_ns > 0 && pthread_equal(bursting_thread, pthread_self()) &&
           channel->shared && !has_room(channel, size)) {
        uint64_t start_ns = monotonic_ns();
        pthread_mutex_unlock(&lock);
        sleep_ns(POLL_NS);
        pthread_mutex_lock(&lock);
        uint64_t waited_ns = monotonic_ns() - start_ns;
        burst_patience_ns -= waited_ns < burst_patience_ns ? waited_ns : burst_patience_ns;
    }
}

void channels_send(enum agent_record_type type, const struct record *body)
{
    struct agent_record_header header = {type, body->size, monotonic_ns()};
    pthread_mutex_lock(&lock);
    for (struct channel *channel = channels; channel < channels + MAX_CHANNELS; channel++) {
        wait_for_room_in_burst(channel, sizeof(header) + body->size);
        if (!channel->shared)
            continue;
        if (body->overflowed || !has_room(channel, sizeof(header) + body->size)) {
            channel->shared->dropped++;
            continue;
        }
        write_bytes(channel, &header, sizeof(header));
        write_bytes(channel, body->bytes, body->size);
        channel->shared->written = channel->written;
    }
    pthread_mutex_unlock(&lock);
}

static bool ask_to_exit(void)
{
    bool all_agree = true;
    pthread_mutex_lock(&lock);
    for (struct channel *channel = channels; channel < channels + MAX_CHANNELS; channel++) {
        if (channel->shared) {
            channel->shared->exiting = 1;
            all_agree &= channel->shared->may_exit != 0;
        }
    }
    pthread_mutex_unlock(&lock);
    return all_agree;
}

void channels_wait_before_exit(void)
{
    uint64_t deadline_ns = monotonic_ns() + EXIT_TIMEOUT_NS;
    while (!ask_to_exit() && monotonic_ns() < deadline_ns)
        sleep_ns(POLL_NS);
}
