/*
 * All that an agent sends: the records of its channel, and those of the signal sampler and the
 * allocation sampler. The input is a script for a made-up agent, and a real tracker and recorder
 * listen. Whatever is sent, the result must open.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "collector/allocation/record_queue.h"
#include "collector/process/tracker_agents.h"
#include "collector/process/tracker_waits.h"
#include "collector/software/member.h"
#include "common/clock.h"
#include "result/directory.h"
#include "result/reader.h"
#include "tests/fuzz/fuzz.h"

#define TOKEN "0123456789abcdef"

enum {
    PID = 1 << 23, /* no process can have it */
    MAX_DRAINS = 16,
};

enum option {
    OPTION_JAVA_FEED = 1,
    OPTION_NAMESPACE = 2,
    OPTION_JDK_11 = 4,
    OPTION_RING_WRAPS = 8,
};

enum action {
    SEND_RECORD,
    SEND_SAMPLE,
    SEND_ALLOCATION,
    DRAIN,
    SCRIBBLE_ON_CHANNEL,
    SCRIBBLE_ON_SAMPLES,
    ACTION_COUNT
};

struct session {
    uint64_t start_ns;
    struct agent_channel *channel;
    struct tracker *tracker;
    struct family family;
    struct member *member;
    struct feed feed;
    struct feed_commons feed_commons;
    struct record_queue allocations;
    unsigned drains;
};

static int create_memory(const char *name, size_t size, uint32_t version)
{
    int fd = memfd_create(name, MFD_ALLOW_SEALING | MFD_CLOEXEC);
    FUZZ_CHECK(ftruncate(fd, (off_t)size) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    FUZZ_CHECK(write(fd, &version, sizeof(version)) == sizeof(version));
    return fd;
}

static struct agent_link *open_channel(struct session *session)
{
    size_t size = sizeof(*session->channel);
    AUTO_CLOSE int fd = create_memory(AGENT_CHANNEL_PREFIX TOKEN, size, AGENT_WIRE_VERSION);
    session->channel = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    struct agent_link *link = agent_link_connect(getpid(), TOKEN);
    FUZZ_CHECK(session->channel != MAP_FAILED && link);
    return link;
}

static struct sample_link *open_samples(unsigned options)
{
    AUTO_CLOSE int fd = create_memory("samples", sizeof(struct sample_memory), SAMPLE_WIRE_VERSION);
    struct sample_link *link = sample_link_create(fd);
    FUZZ_CHECK(link);
    link->shared->cursor = SAMPLE_ROUND;
    link->inner_pid = options & OPTION_NAMESPACE ? 1 : PID;
    return link;
}

static ssize_t read_nothing(UNUSED void *context, UNUSED const struct memory_range *ranges,
                            UNUSED size_t count)
{
    errno = EFAULT;
    return -1;
}

static void session_init(struct session *session, const char *dir, unsigned options)
{
    static const struct collection_options collection = {.allocation_interval = 4096};
    struct tracker *tracker = tracker_create(&(struct tracker_options){.whole_stacks = true});
    *session = (struct session){monotonic_ns(), .tracker = tracker, .family.tracker = tracker,
                                .feed_commons = {tracker, .options = &collection}};
    struct error error = {0};
    struct recorder *recorder = recorder_create(dir, session->start_ns, &error);
    if (!recorder)
        fuzz_fail("%s", error.message);
    tracker_set_recorder(tracker, recorder);
    tracker_add_launched(tracker, PID, NULL);
    tracker_expect_agent(tracker, map_get(tracker_processes(tracker), PID), TOKEN);

    struct process *process = map_get(tracker_processes(tracker), PID);
    process->subject.process_start_ns = session->start_ns;
    process->memory.source = read_nothing;
    process->agent.link = open_channel(session);
    process->jvm.release = options & OPTION_JDK_11 ? string_copy("11.0.2") : NULL;
    session->member = member_create(&session->family, PID, &(struct process_stat){0});
    session->member->link = open_samples(options);
    member_thread(session->member, PID, session->start_ns);
    session->feed = (struct feed){PID, options & OPTION_JAVA_FEED, open_samples(options),
                                  .live.held_bytes = &session->feed_commons.held_bytes};
}

static void drain(struct session *session)
{
    uint64_t now_ns = tracker_begin_drain(session->tracker);
    member_take_records(session->member);
    /* Without an inode a mapping has no file, so no path of the input's is opened. */
    array_for_each(event, &session->family.queue.events)
        if ((*event)->kind == EVENT_MAPPING)
            (*event)->mapping.inode = 0;
    record_queue_take_in(&session->allocations, &session->feed);
    event_queue_report(&session->family.queue, session->tracker, UINT64_MAX, NULL);
    record_queue_report(&session->allocations, &session->feed_commons, UINT64_MAX);
    tracker_apply_requests(session->tracker, UINT64_MAX);
    tracker_end_drain(session->tracker, false);
    FUZZ_CHECK(now_ns >= session->start_ns && session->feed.queued == 0);
}

static void session_finish(struct session *session)
{
    drain(session);
    uint64_t now_ns = monotonic_ns();
    feed_record_live(&session->feed_commons, &session->feed, now_ns);
    live_set_clear(&session->feed.live);
    FUZZ_CHECK(session->feed_commons.held_bytes == 0);
    tracker_end_result(session->tracker, now_ns);
    struct error error = {0};
    if (!recorder_finish(tracker_recorder(session->tracker), now_ns, &error))
        fuzz_fail("%s", error.message);

    record_queue_deinit(&session->allocations);
    array_deinit(&session->feed_commons.stack.frames);
    sample_link_destroy(session->feed.link);
    member_destroy(session->member);
    event_queue_deinit(&session->family.queue);
    tracker_destroy(session->tracker);
    munmap(session->channel, sizeof(*session->channel));
}

static struct cursor next_bytes(struct cursor *script)
{
    size_t size = cursor_varint(script);
    return cursor_slice(script, MIN(size, cursor_left(script)));
}

/* Small numbers are times of this session, and the others any time at all. */
static uint64_t next_time(const struct session *session, struct cursor *script)
{
    uint64_t number = cursor_varint(script);
    return number < 128 ? session->start_ns + number * NS_PER_US : number;
}

static void write_to_channel(struct agent_channel *channel, struct cursor bytes)
{
    uint64_t written = channel->written;
    while (cursor_left(&bytes))
        channel->ring[written++ % AGENT_RING_SIZE] = cursor_u8(&bytes);
    channel->written = written;
}

static void send_record(struct session *session, struct cursor *script)
{
    struct agent_record_header header = {.type = cursor_u8(script)};
    header.time_ns = next_time(session, script);
    struct cursor body = next_bytes(script);
    header.body_size = body.size;
    write_to_channel(session->channel, cursor_over(&header, sizeof(header)));
    write_to_channel(session->channel, body);
}

/* NULL if there is no room. */
static struct sample_record *reserve(struct sample_memory *shared, size_t size)
{
    uint64_t stamp = atomic_fetch_add(&shared->cursor, size), offset = stamp % SAMPLE_ROUND;
    if (offset % 8 || offset + size > SAMPLE_HALF_SIZE)
        return NULL;
    struct sample_record *record = (void *)(shared->halves[stamp / SAMPLE_ROUND % 2] + offset);
    *record = (struct sample_record){stamp, .size = size};
    return record;
}

static struct sample_record *send_sample(struct session *session, struct sample_link *link,
                                         struct cursor *script)
{
    uint8_t type = cursor_u8(script);
    uint64_t time_ns = next_time(session, script);
    uint32_t tid = cursor_varint(script);
    uint64_t weight = cursor_varint(script), cpu = cursor_varint(script);
    struct cursor name = next_bytes(script), data = next_bytes(script);
    size_t data_offset = sizeof(struct sample_record) + sample_padded(name.size);
    struct sample_record *record = reserve(link->shared, data_offset + sample_padded(data.size));
    if (!record)
        return NULL;
    *record = (struct sample_record){record->stamp, record->size, type,   cpu & 1,   (pid_t)tid,
                                     cpu >> 1,      time_ns,      weight, name.size, data.size};
    cursor_copy(&name, record + 1, name.size);
    cursor_copy(&data, (uint8_t *)record + data_offset, data.size);
    return record;
}

static void scribble_on_samples(struct session *session, struct cursor *script)
{
    struct sample_link *link = cursor_u8(script) & 1 ? session->feed.link : session->member->link;
    struct sample_record *record = send_sample(session, link, script);
    if (record) {
        record->size ^= cursor_varint(script);
        record->name_size ^= cursor_varint(script);
        record->data_size ^= cursor_varint(script);
        record->stamp ^= cursor_varint(script);
    }
    link->shared->cursor ^= cursor_varint(script);
    link->shared->dropped = cursor_varint(script);
}

static void act(struct session *session, struct cursor *script)
{
    switch (cursor_u8(script) % ACTION_COUNT) {
    case SEND_RECORD:
        send_record(session, script);
        break;
    case SEND_SAMPLE:
        send_sample(session, session->member->link, script);
        break;
    case SEND_ALLOCATION:
        send_sample(session, session->feed.link, script);
        break;
    case SCRIBBLE_ON_CHANNEL:
        write_to_channel(session->channel, next_bytes(script));
        session->channel->written += cursor_varint(script);
        session->channel->dropped = cursor_varint(script);
        break;
    case SCRIBBLE_ON_SAMPLES:
        scribble_on_samples(session, script);
        break;
    default:
        if (session->drains++ < MAX_DRAINS)
            drain(session);
    }
}

static void count_samples(void *total, UNUSED const struct sample_row *samples, size_t count)
{
    *(uint64_t *)total += count;
}

static void check_result(const char *dir)
{
    struct error error = {0};
    uint64_t samples = 0;
    CLEANUP(result_closep) struct result *result = result_open(dir, &error);
    if (!result || !result_scan_samples(result, count_samples, &samples, &error))
        fuzz_fail("the result does not open: %s", error.message);
    FUZZ_CHECK(result->parts.count == 1 && result->parts.items[0].closed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error = {0};
    AUTO_FREE char *dir =
        result_directory_create(&(struct result_name){.pattern = fuzz_empty_folder()}, &error);
    if (!dir)
        fuzz_fail("%s", error.message);
    struct cursor script = cursor_over(data, size);
    unsigned options = cursor_u8(&script);
    struct session session;
    session_init(&session, dir, options);
    if (options & OPTION_RING_WRAPS) {
        session.channel->written = 2 * AGENT_RING_SIZE - cursor_u8(&script);
        drain(&session);
    }
    while (cursor_left(&script))
        act(&session, &script);
    session_finish(&session);
    check_result(dir);
    return 0;
}
