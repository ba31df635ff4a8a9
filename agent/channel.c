/* The life of a channel: it is opened, watched, and released when its collector has gone. */
#include "agent/channel.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/allocation/java_allocations.h"
#include "agent/channel_state.h"
#include "agent/libc_support.h"
#include "agent/main_stack.h"
#include "agent/sampler/jvm_sampler.h"
#include "agent/sampler/sample_ring.h"
#include "common/clock.h"

#define CONNECT_TIMEOUT_NS (10 * NS_PER_S)
#define CHECK_PERIOD_NS (20 * NS_PER_MS)
#define WATCH_PERIOD_NS (250 * NS_PER_MS)

pthread_mutex_t channels_lock = PTHREAD_MUTEX_INITIALIZER;
struct channel channels[MAX_CHANNELS];
static atomic_int open_count, jvm_count;
_Atomic pid_t channels_owner_pid;
static char last_closed_token[AGENT_TOKEN_SIZE + 1];
uint64_t channels_burst_patience_ns;

static void start_afresh_after_fork(void)
{
    channels_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for_each_open_channel(channel)
        channel_memory_disown(&channel->memory);
    open_count = jvm_count = 0;
    channels_burst_patience_ns = 0;
    channels_owner_pid = getpid();
}

bool channels_belong_to(pid_t pid)
{
    pid_t nobody = 0;
    if (!channels_owner_pid && atomic_compare_exchange_strong(&channels_owner_pid, &nobody, pid)) {
        call_in_forked_child(start_afresh_after_fork);
        atexit(channels_wait_before_exit);
    }
    return channels_owner_pid == pid;
}

static bool is_gone(pid_t collector_pid)
{
    return collector_pid > 0 && kill(collector_pid, 0) < 0 && errno == ESRCH;
}

static bool collector_may_come(const struct channel *channel)
{
    return !channel->memory.shared->connected && !is_gone(channel->address.collector_pid) &&
           monotonic_ns() < channel->connect_deadline_ns;
}

/* Call with the lock held. */
static void release(struct channel *channel)
{
    channel_memory_deinit(&channel->memory);
    memcpy(last_closed_token, channel->address.token, sizeof(last_closed_token));
    open_count--;
    jvm_count -= channel->role != CHANNEL_FOR_REQUESTS;
}

/* A container's first process becomes the parent of the collector that it started. */
static bool adopts_orphans(void)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

static bool has_collector(const struct channel *channel)
{
    return collector_may_come(channel) ||
           (flock(channel->memory.fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK);
}

/* The bell tells of an order or an orderly end. Only a look at the lock finds a killed collector.
 */
static void serve_collector(struct channel *channel)
{
    struct agent_channel *shared = channel->memory.shared;
    struct jvm_sampler sampler = {0};
    for (uint32_t bell; bell = shared->bell, has_collector(channel);) {
        uint64_t wait_ns = jvm_sampler_tend(&sampler, &channel->address, shared);
        if (!sampler.is_running)
            main_stack_fence();
        struct timespec wait =
            timespec_from_ns(wait_ns < WATCH_PERIOD_NS ? wait_ns : WATCH_PERIOD_NS);
        syscall(SYS_futex, &shared->bell, FUTEX_WAIT, bell, &wait);
    }
    jvm_sampler_deinit(&sampler);
}

static void *watch_collector(void *argument)
{
    struct channel *channel = argument;
    prctl(PR_SET_NAME, "prof agent");
    serve_collector(channel);
    pthread_mutex_lock(&channels_lock);
    pid_t started_pid = channel->role == CHANNEL_STANDALONE ? channel->address.collector_pid : 0;
    struct channel_address address = channel->address;
    release(channel);
    pthread_mutex_unlock(&channels_lock);
    java_allocations_stop(&address);
    if (started_pid && adopts_orphans())
        waitpid(started_pid, NULL, 0);
    return NULL;
}

/*
 * Stands in for the watcher, since a thread of ours would change what a native program may do: it
 * could not enter a user namespace, nor end with pthread_exit. Call with the lock held.
 */
void channel_release_if_abandoned(struct channel *channel, uint64_t now_ns)
{
    if (channel->role != CHANNEL_FOR_REQUESTS || now_ns < channel->next_check_ns)
        return;
    channel->next_check_ns = now_ns + CHECK_PERIOD_NS;
    if (!collector_may_come(channel) && (channel_memory_has_descriptor(&channel->memory)
                                             ? flock(channel->memory.fd, LOCK_EX | LOCK_NB) == 0
                                             : is_gone(channel->address.collector_pid)))
        release(channel);
}

static struct channel *find(const char *token)
{
    for_each_open_channel(channel)
        if (strcmp(channel->address.token, token) == 0)
            return channel;
    return NULL;
}

static struct channel *create(const struct channel_address *address, uint32_t features)
{
    for (struct channel *channel = channels; channel < channels + MAX_CHANNELS; channel++) {
        if (channel->memory.shared)
            continue;
        *channel = (struct channel){.address = *address,
                                    .role = CHANNEL_FOR_REQUESTS,
                                    .connect_deadline_ns = monotonic_ns() + CONNECT_TIMEOUT_NS};
        if (!channel_memory_init(&channel->memory, address->token))
            return NULL;
        channel->memory.shared->features = features;
        channel->memory.shared->version = AGENT_WIRE_VERSION;
        open_count++;
        sample_ring_send(&signal_ring, SAMPLE_CHANNEL_OPENED, 0, address->token);
        return channel;
    }
    errno = EBUSY;
    return NULL;
}

static bool open_for_requests(const struct channel_address *address, uint32_t features)
{
    if (strcmp(address->token, last_closed_token) == 0 || is_gone(address->collector_pid))
        return false;
    struct channel *channel = create(address, features);
    if (channel)
        channel_memory_ring_doorbell(&channel->memory);
    return channel;
}

/* Under Yama only an ancestor may read us, and one process that we name. Ours is no ancestor. */
static void name_reader(const struct channel_address *newest, enum channel_role role)
{
    pid_t reader = newest->collector_pid;
    for_each_open_channel(channel)
        if (channel->role == CHANNEL_STANDALONE && role != CHANNEL_STANDALONE)
            reader = channel->address.collector_pid;
    if (reader > 0)
        prctl(PR_SET_PTRACER, (unsigned long)reader);
}

static bool use_for_jvm(struct channel *channel, enum channel_role role, uint32_t features)
{
    if (channel->role != CHANNEL_FOR_REQUESTS)
        return true;
    pthread_t watcher;
    if (!start_quiet_thread(&watcher, watch_collector, channel)) {
        release(channel);
        return false;
    }
    pthread_detach(watcher);
    channel->memory.shared->features = features;
    channel->role = role;
    jvm_count++;
    return true;
}

bool channel_open(const struct channel_address *address, enum channel_role role, uint32_t features)
{
    if (!channels_belong_to(getpid()))
        return false;
    pthread_mutex_lock(&channels_lock);
    struct channel *channel = find(address->token);
    /* Before the collector can find the channel, which it takes as its leave. */
    if (role != CHANNEL_FOR_REQUESTS)
        name_reader(address, role);
    bool opened;
    if (role == CHANNEL_FOR_REQUESTS)
        opened = channel || open_for_requests(address, features);
    else
        opened = (channel || (channel = create(address, features))) &&
                 use_for_jvm(channel, role, features);
    pthread_mutex_unlock(&channels_lock);
    return opened;
}

enum channel_state channel_state(const char *token)
{
    pthread_mutex_lock(&channels_lock);
    struct channel *channel = find(token);
    if (channel)
        channel_release_if_abandoned(channel, monotonic_ns());
    enum channel_state state = CHANNEL_CLOSED;
    if (channel && channel->memory.shared)
        state = channel->memory.shared->connected ? CHANNEL_CONNECTED : CHANNEL_WAITING;
    pthread_mutex_unlock(&channels_lock);
    return state;
}

uint32_t channel_await_allocation_order(const char *token)
{
    for (;; sleep_ns(POLL_NS)) {
        pthread_mutex_lock(&channels_lock);
        const struct channel *channel = find(token);
        bool is_early = channel && collector_may_come(channel);
        uint32_t interval = channel ? channel->memory.shared->allocation_interval : 0;
        pthread_mutex_unlock(&channels_lock);
        if (!is_early)
            return interval;
    }
}

void channel_answer_allocation_order(const char *token, uint32_t answer)
{
    pthread_mutex_lock(&channels_lock);
    const struct channel *channel = find(token);
    if (channel)
        channel->memory.shared->allocation_answer = answer;
    pthread_mutex_unlock(&channels_lock);
}

bool channels_are_open(void)
{
    return open_count > 0;
}

bool channels_want_jvm_events(void)
{
    return jvm_count > 0;
}
