/*
 * Usage: replay_samples AGENT DIR WARM KEPT PASSES COMMAND...
 *
 * Collects at 1 ms as prof does. After WARM samples it keeps the next KEPT raw records back from
 * the collector, and freezes the target, so that its code stays where it is. Then the rings of 64
 * CPUs deliver those records PASSES times over, in the collection's own rounds and into its result.
 * Each CPU has a thread named "replay", which goes through a real thread's samples in their order.
 *
 * Prints a line of JSON for the first pass, in which each sample is new to the collector, and one
 * for the others. Filling the rings is the kernel's work, and is left out of the CPU times.
 *
 * The linker sends the collector's calls of two functions here (see replay_samples.mk).
 */
#include <inttypes.h>
#include <signal.h>

#include "collector/perf/registers_x86_64.h"
#include "collector/perf/ring_merge.h"
#include "collector/perf/streams.h"
#include "collector/sources.h"
#include "common/clock.h"

#define PERIOD_NS NS_PER_MS

enum {
    CPU_COUNT = 64,
    RING_SIZE = 4 << 20,    /* what the collector gives each of so many */
    MAX_ROUND_PERIODS = 10, /* a late round gets no more, for longer drains are cheaper */
    FIRST_TID = 1 << 22,    /* above all real ones */
    FIRST_COMMAND_WORD = 6,
};

struct sample_start {
    struct perf_event_header header;
    pid_t pid, tid;
    uint64_t time_ns, id, kernel_depth;
};

/* Without the room for the stack that the kernel left unused. */
struct kept_sample {
    struct sample_start *record;
    size_t size;
    uint64_t last_word;
};

struct cpu {
    struct perf_event_mmap_page control;
    uint8_t *data;
    struct cpu_stream stream;
};

struct reading {
    uint64_t periods, lost, wall_ns, unwinding_ns, recording_ns;
};

static struct {
    size_t warm, wanted, passes;
    pid_t pid;
    ARRAY(struct kept_sample) kept;
    enum {
        RECORDING,
        FIRST_PASS,
        OTHER_PASSES,
        OVER,
    } phase;
    struct reading phase_start;
    uint64_t periods, last_period; /* delivered so far, and by the end of the phase */
    uint64_t clock_ns, filling_ns, filled_ns;
    struct cpu cpus[CPU_COUNT];
    struct ring_merge merge;
    uint64_t scratch[MAX_RECORD_SIZE / sizeof(uint64_t)];
} replay;

typeof(perf_record_report) real_report __asm__("__real_perf_record_report");
typeof(perf_record_report) report_or_keep __asm__("__wrap_perf_record_report");
typeof(sources_drain) real_drain __asm__("__real_sources_drain");
typeof(sources_drain) drain_and_replay __asm__("__wrap_sources_drain");

static void keep(const struct perf_event_header *record)
{
    const struct sample_start *start = (const struct sample_start *)record;
    struct cursor in = cursor_over(record, record->size);
    cursor_bytes(&in, sizeof(*start) + start->kernel_depth * sizeof(uint64_t));
    if (cursor_u64(&in) != PERF_SAMPLE_REGS_ABI_NONE)
        cursor_bytes(&in, COUNT_OF(sampled_registers) * sizeof(uint64_t));
    struct raw_sample sample = {0};
    perf_record_read_stack(&in, &sample);
    const uint8_t *bytes = (const uint8_t *)record;
    size_t size = sample.stack.bytes ? (size_t)(sample.stack.bytes - bytes) + sample.stack.size
                                     : record->size;
    array_push(&replay.kept, (struct kept_sample){alloc_copy(record, size), size,
                                                  ((const uint64_t *)(bytes + record->size))[-1]});
}

void report_or_keep(struct record_reader *reader, const struct perf_event_header *record,
                    uint64_t time_ns, struct tracker *tracker)
{
    if (record->type != PERF_RECORD_SAMPLE || tracker_sample_count(tracker) < replay.warm)
        real_report(reader, record, time_ns, tracker);
    else if (replay.kept.count < replay.wanted)
        keep(record);
}

static int compare_kept(const void *left, const void *right)
{
    const struct sample_start *a = ((const struct kept_sample *)left)->record;
    const struct sample_start *b = ((const struct kept_sample *)right)->record;
    return COMPARE(a->tid, b->tid) ?: COMPARE(a->time_ns, b->time_ns);
}

static void set_up_cpus(struct tracker *tracker, uint64_t now_ns)
{
    array_sort(&replay.kept, compare_kept);
    for (uint32_t i = 0; i < CPU_COUNT; i++) {
        struct cpu *cpu = &replay.cpus[i];
        cpu->data = memset(alloc_resize(NULL, RING_SIZE, 1), 0xff, RING_SIZE);
        cpu->stream.ring = (struct perf_ring){&cpu->control, cpu->data, .size = RING_SIZE};
        cpu->stream.reader = (struct record_reader){i, .period_ns = PERIOD_NS};
        tracker_on_name(tracker, now_ns, replay.pid, FIRST_TID + (pid_t)i, "replay", false);
    }
}

static void write_bytes(struct cpu *cpu, size_t offset, const void *bytes, size_t size)
{
    size_t start = (cpu->control.data_head + offset) % RING_SIZE;
    size_t before_end = MIN(size, RING_SIZE - start);
    memcpy(cpu->data + start, bytes, before_end);
    memcpy(cpu->data, (const uint8_t *)bytes + before_end, size - before_end);
}

static void fill_one_period(void)
{
    for (size_t i = 0; i < CPU_COUNT; i++) {
        struct cpu *cpu = &replay.cpus[i];
        size_t count = replay.kept.count, first = i * count / CPU_COUNT;
        const struct kept_sample *kept = &replay.kept.items[(first + replay.periods) % count];
        struct sample_start *record = kept->record;
        record->tid = FIRST_TID + (pid_t)i;
        record->id = i + 1;
        /* The CPUs' timers are not in the order of their numbers. */
        record->time_ns = replay.clock_ns + i * 37 % CPU_COUNT * PERIOD_NS / CPU_COUNT;
        write_bytes(cpu, 0, record, kept->size);
        write_bytes(cpu, record->header.size - sizeof(uint64_t), &kept->last_word,
                    sizeof(uint64_t));
        cpu->control.data_head += record->header.size;
    }
    replay.periods++;
    replay.clock_ns += PERIOD_NS;
}

static void replay_round(struct tracker *tracker, uint64_t now_ns)
{
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    replay.clock_ns = MAX(replay.clock_ns, now_ns - MAX_ROUND_PERIODS * PERIOD_NS);
    while (replay.clock_ns + PERIOD_NS <= now_ns && replay.periods < replay.last_period)
        fill_one_period();
    replay.filling_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;

    ring_merge_clear(&replay.merge);
    for (struct cpu *cpu = replay.cpus; cpu < replay.cpus + CPU_COUNT; cpu++) {
        perf_ring_refresh(&cpu->stream.ring);
        ring_merge_add(&replay.merge, &cpu->stream.ring, &cpu->stream);
    }
    uint64_t time_ns;
    for (struct cpu_stream *next; (next = ring_merge_next(&replay.merge, now_ns, &time_ns));) {
        real_report(&next->reader, perf_ring_record(&next->ring, replay.scratch), time_ns, tracker);
        perf_ring_advance(&next->ring);
    }
    replay.filled_ns = monotonic_ns();
}

/* The recording time is that of all threads but this one. */
static struct reading take_reading(const struct tracker *tracker)
{
    uint64_t thread_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return (struct reading){replay.periods, tracker_lost_count(tracker), monotonic_ns(),
                            thread_ns - replay.filling_ns,
                            clock_ns(CLOCK_PROCESS_CPUTIME_ID) - thread_ns};
}

static void print_phase(const struct tracker *tracker)
{
    struct reading start = replay.phase_start, end = take_reading(tracker);
    printf("{\"samples\": %" PRIu64 ", \"lost\": %" PRIu64 ", \"wall_ns\": %" PRIu64
           ", \"unwinding_ns\": %" PRIu64 ", \"recording_ns\": %" PRIu64 "}\n",
           (end.periods - start.periods) * CPU_COUNT, end.lost - start.lost,
           replay.filled_ns - start.wall_ns, end.unwinding_ns - start.unwinding_ns,
           end.recording_ns - start.recording_ns);
    fflush(stdout);
}

static void begin_next_phase(struct tracker *tracker, uint64_t now_ns)
{
    if (replay.phase == RECORDING)
        set_up_cpus(tracker, now_ns);
    else
        print_phase(tracker);
    if (++replay.phase == OVER) {
        kill(replay.pid, SIGKILL);
        return;
    }
    size_t passes = replay.phase == FIRST_PASS ? 1 : replay.passes;
    replay.last_period = passes * (replay.kept.count / CPU_COUNT);
    replay.phase_start = take_reading(tracker);
    replay.clock_ns = replay.phase_start.wall_ns;
}

void drain_and_replay(struct sources *sources, struct tracker *tracker, uint64_t now_ns,
                      bool is_last)
{
    real_drain(sources, tracker, now_ns, is_last);
    if (replay.kept.count < replay.wanted || replay.phase == OVER || is_last)
        return;
    if (replay.phase == RECORDING)
        kill(replay.pid, SIGSTOP);
    if (replay.periods < replay.last_period)
        replay_round(tracker, now_ns);
    else if (recorder_is_idle(tracker_recorder(tracker)))
        begin_next_phase(tracker, now_ns);
}

static void on_started(UNUSED void *context, UNUSED const char *result_dir, pid_t pid)
{
    replay.pid = pid;
}

static void on_progress(UNUSED void *context, UNUSED const struct collection_progress *progress)
{
}

static void on_message(UNUSED void *context, const char *message)
{
    fprintf(stderr, "replay_samples: %s\n", message);
}

int main(int argc, char **argv)
{
    if (argc > FIRST_COMMAND_WORD) {
        replay.warm = strtoul(argv[3], NULL, 10);
        replay.wanted = strtoul(argv[4], NULL, 10);
        replay.passes = strtoul(argv[5], NULL, 10);
    }
    if (replay.wanted < 2 * (size_t)CPU_COUNT || replay.passes < 2) {
        fputs("usage: replay_samples AGENT DIR WARM KEPT PASSES COMMAND...\n"
              "KEPT is at least 128, and PASSES at least 2\n",
              stderr);
        return EXIT_FAILURE;
    }
    const struct collection_options options = {
        .analysis = (char[]){"hotspots"},
        .result_name = {.pattern = argv[2]},
        .prof_version = PROF_VERSION,
        .command = argv + FIRST_COMMAND_WORD,
        .agent_path = argv[1],
        .sampling_mode = SAMPLING_HW,
        .period_ns = PERIOD_NS,
        .collect_stacks = true,
    };
    const struct collection_observer observer = {on_started, on_progress, on_message,
                                                 .warning = on_message};
    struct collection_outcome outcome;
    struct error error = {0};
    bool is_done = collection_run(&options, &observer, &outcome, &error) &&
                   (replay.phase == OVER || error_set(&error, "the target ended too soon"));
    if (!is_done)
        on_message(NULL, error.message);
    free(outcome.result_dir);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
