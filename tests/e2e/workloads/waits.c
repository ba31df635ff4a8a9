/*
 * Waits in several ways at once for SECONDS, and prints how long each kept its thread off its CPU,
 * for how much of that the thread was ready to run, and how much came in brief waits. The first
 * figure is by the thread's CPU clock, or by its perf_event task clock if `task-clock` follows.
 * The last is 0 without that, or without locked memory to spare.
 * With `idle THREADS SECONDS`, that many threads do nothing for so long.
 * With `blocked` instead, it blocks for ever in calls that a signal or a stop would end.
 */
#include <alloca.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"

#define OWN_FRAME __attribute__((noinline))
#define BRIEF_NS (128 * NS_PER_US)
#define RING_SIZE (128 << 10)

static uint64_t end_ns;
static volatile int calls;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t held, done;
static int journal;
static bool uses_task_clock;

static __thread int clock_fd = -1;
static __thread struct perf_event_mmap_page *switch_ring;

static void open_task_clock(void)
{
    struct perf_event_attr clock = {PERF_TYPE_SOFTWARE,       sizeof(clock),
                                    PERF_COUNT_SW_TASK_CLOCK, .sample_type = PERF_SAMPLE_TIME,
                                    .exclude_kernel = true,   .sample_id_all = true,
                                    .context_switch = true};
    clock_fd = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
    switch_ring =
        mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, clock_fd, 0);
    if (switch_ring == MAP_FAILED)
        switch_ring = NULL;
}

static uint64_t task_clock_ns(void)
{
    if (clock_fd < 0)
        open_task_clock();
    uint64_t count;
    if (read(clock_fd, &count, sizeof(count)) != sizeof(count))
        abort();
    return count;
}

/* The thread's time in brief waits since the last call. */
static uint64_t take_brief_ns(void)
{
    if (!switch_ring)
        return 0;
    const struct switch_record {
        struct perf_event_header header;
        uint64_t time_ns;
    } * record;
    const char *data = (const char *)switch_ring + switch_ring->data_offset;
    uint64_t head = __atomic_load_n(&switch_ring->data_head, __ATOMIC_ACQUIRE);
    uint64_t sum_ns = 0, blocked_ns = 0;
    for (uint64_t at = switch_ring->data_tail; at < head; at += record->header.size) {
        record = (const void *)(data + at % RING_SIZE);
        if (record->header.type != PERF_RECORD_SWITCH)
            continue;
        if (!record->header.misc && record->time_ns - blocked_ns < BRIEF_NS)
            sum_ns += record->time_ns - blocked_ns;
        blocked_ns = record->header.misc == PERF_RECORD_MISC_SWITCH_OUT ? record->time_ns : 0;
    }
    __atomic_store_n(&switch_ring->data_tail, head, __ATOMIC_RELEASE);
    return sum_ns;
}

static uint64_t off_cpu_ns(void)
{
    return monotonic_ns() - (uses_task_clock ? task_clock_ns() : clock_ns(CLOCK_THREAD_CPUTIME_ID));
}

/* The time that the thread was ready to run while others had the CPUs. */
static uint64_t queued_ns(void)
{
    char text[96] = {0}, *rest;
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    if (read(fd, text, sizeof(text) - 1) <= 0)
        abort();
    close(fd);
    strtoull(text, &rest, 10);
    return strtoull(rest, NULL, 10);
}

struct times {
    uint64_t off_cpu_ns, queued_ns, brief_ns;
};

static void timed(struct times *sum, void (*step)(void))
{
    struct times start = {.queued_ns = queued_ns()};
    start.off_cpu_ns = off_cpu_ns();
    take_brief_ns();
    step();
    sum->off_cpu_ns += off_cpu_ns() - start.off_cpu_ns;
    sum->queued_ns += queued_ns() - start.queued_ns;
    sum->brief_ns += take_brief_ns();
}

static void print(const char *name, struct times sum)
{
    printf("%s %f %f %f\n", name, (double)sum.off_cpu_ns / 1e9, (double)sum.queued_ns / 1e9,
           (double)sum.brief_ns / 1e9);
}

OWN_FRAME static void take_mutex(void)
{
    pthread_mutex_lock(&ledger_lock);
    pthread_mutex_unlock(&ledger_lock);
    calls++;
}

OWN_FRAME static void long_nap(void)
{
    sleep_ns(30 * NS_PER_MS);
    calls++;
}

OWN_FRAME static void short_nap(void)
{
    sleep_ns(NS_PER_MS);
    calls++;
}

OWN_FRAME static void sync_journal(void)
{
    fsync(journal);
    calls++;
}

static void *hold(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&ledger_lock);
        sem_post(&held);
        sleep_ns(40 * NS_PER_MS);
        pthread_mutex_unlock(&ledger_lock);
        sem_wait(&done);
    }
    return unused;
}

static void *contend(void *unused)
{
    struct times sum = {0};
    while (monotonic_ns() < end_ns) {
        sem_wait(&held);
        timed(&sum, take_mutex);
        sem_post(&done);
    }
    print("take_mutex", sum);
    return unused;
}

static void *nap(void *unused)
{
    struct times long_sum = {0}, short_sum = {0};
    while (monotonic_ns() < end_ns) {
        timed(&long_sum, long_nap);
        for (int i = 0; i < 15; i++)
            timed(&short_sum, short_nap);
    }
    print("long_nap", long_sum);
    print("short_nap", short_sum);
    return unused;
}

/* On a fast disk, a small block's waits would be too short to be seen from a busy CPU. */
static void *write_journal(void *unused)
{
    static char block[8 << 20];
    struct times sum = {0};
    journal = open("journal", O_WRONLY | O_CREAT, 0600);
    while (monotonic_ns() < end_ns && pwrite(journal, block, sizeof(block), 0) > 0)
        timed(&sum, sync_journal);
    print("sync_journal", sum);
    return unused;
}

static void *await_events(void *unused)
{
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
    perror("epoll_wait");
    return unused;
}

/* Its frame grows at run time, and is reached only through the frame pointer. */
OWN_FRAME static void receive(int fd)
{
    size_t size = 20000 + calls;
    recv(fd, alloca(size), size, 0);
    perror("recv");
}

static void await_reply(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, &address, size) || listen(server, 1) || getsockname(server, &address, &size) ||
        connect(client, &address, size) ||
        setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 3600},
                   sizeof(struct timeval)))
        abort();
    printf("%d ready\n", ntohs(address.sin_port));
    fflush(stdout);
    receive(client);
}

/* Never returns before the program ends. */
static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t threads[4];
    if (count > 1 && strcmp(arguments[1], "blocked") == 0) {
        pthread_create(threads, NULL, await_events, NULL);
        await_reply();
        return 1;
    }
    if (count > 3 && strcmp(arguments[1], "idle") == 0) {
        pthread_attr_t small;
        pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, 64 << 10);
        for (long i = strtol(arguments[2], NULL, 10); i > 0; i--)
            pthread_create(threads, &small, idle, NULL);
        sleep_ns((uint64_t)(strtod(arguments[3], NULL) * 1e9));
        return 0;
    }
    end_ns = monotonic_ns() + (uint64_t)(strtod(count > 1 ? arguments[1] : "1", NULL) * 1e9);
    uses_task_clock = count > 2 && strcmp(arguments[2], "task-clock") == 0;
    sem_init(&held, 0, 0);
    sem_init(&done, 0, 0);
    void *(*const bodies[])(void *) = {hold, contend, nap, write_journal};
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, bodies[i], NULL);
    for (int i = 1; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
