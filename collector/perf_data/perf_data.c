/* Plays the records of perf.data back in the order of time. */
#include "collector/perf_data/perf_data.h"

#include <inttypes.h>

#include "collector/perf_data/call_chain.h"
#include "collector/perf_data/perf_sample.h"
#include "collector/perf_data/recorded_kernel.h"
#include "collector/perf_data/recorded_tasks.h"
#include "collector/record/frame_namer.h"
#include "collector/unwind/unwinder.h"
#include "common/clock.h"
#include "result/vocabulary.h"

enum {
    MAX_MAPPINGS = 1 << 23,
    DEFAULT_MAX_CHAIN = 127,
    MISC_MAPPING_HAS_BUILD_ID = 1 << 14,
    HAS_SAMPLES = 1, /* as an event's metric, until it has its own */
};

struct playback {
    struct import *import;
    const struct perf_file *file;
    uint64_t start_ns;
    struct recorded_code code;
    struct recorded_kernel kernel;
    struct recorded_tasks tasks;
    struct chain_checker checker;
    struct unwinder *unwinder;
    struct frame_namer *namer;
    struct map last_counts; /* by the id of an event */
    ARRAY(uint64_t) kernel_chain, user_chain;
    struct frame_list frames;
};

static void playback_init(struct playback *playback, struct import *import,
                          const struct perf_file *file, uint64_t start_ns)
{
    *playback = (struct playback){import,
                                  file,
                                  start_ns,
                                  .kernel.import = import,
                                  .unwinder = unwinder_create(true),
                                  .namer = frame_namer_create()};
    recorded_code_init(&playback->code, import, file);
    recorded_tasks_init(&playback->tasks, &playback->code);
    chain_checker_init(&playback->checker, &playback->tasks.names);
    frame_namer_begin_segment(playback->namer, import->writer);
}

static void playback_deinit(struct playback *playback)
{
    frame_namer_destroy(playback->namer);
    unwinder_destroy(playback->unwinder);
    chain_checker_deinit(&playback->checker);
    recorded_tasks_deinit(&playback->tasks);
    recorded_kernel_deinit(&playback->kernel);
    recorded_code_deinit(&playback->code);
    map_deinit_values(&playback->last_counts);
    array_deinit(&playback->kernel_chain);
    array_deinit(&playback->user_chain);
    array_deinit(&playback->frames.frames);
}

static void split_chain(struct playback *playback, struct perf_file_sample *sample)
{
    playback->kernel_chain.count = playback->user_chain.count = 0;
    for (uint64_t context = 0; cursor_left(&sample->chain);) {
        uint64_t entry = cursor_u64(&sample->chain);
        if (entry >= (uint64_t)PERF_CONTEXT_MAX)
            context = entry;
        else if (context == (uint64_t)PERF_CONTEXT_KERNEL)
            array_push(&playback->kernel_chain, entry);
        else if (context == (uint64_t)PERF_CONTEXT_USER)
            array_push(&playback->user_chain, entry);
    }
    if (sample->is_in_kernel && !playback->kernel_chain.count)
        array_push(&playback->kernel_chain, sample->address);
    if (!sample->is_in_kernel && !playback->user_chain.count)
        array_push(&playback->user_chain, sample->address);
}

static uint32_t find_user_frames(struct playback *playback, struct recorded_process *process,
                                 const struct perf_file_sample *sample)
{
    const struct perf_event_attr *attributes = &sample->event->attributes;
    playback->frames.frames.count = 0;
    if (sample->raw.registers.known) {
        struct unwind_target target = {.space = &process->space, .code_map = &process->generated};
        return unwinder_run(playback->unwinder, &target, &sample->raw, &playback->frames);
    }
    struct call_chain chain = {playback->user_chain.items, playback->user_chain.count,
                               playback->user_chain.count + playback->kernel_chain.count >=
                                   (size_t)(attributes->sample_max_stack ?: DEFAULT_MAX_CHAIN)};
    if (chain.count && attributes->sample_type & PERF_SAMPLE_CALLCHAIN)
        return call_chain_check(&playback->checker, &process->space, &process->generated, chain,
                                &playback->frames);
    if (chain.count)
        call_chain_add_frame(&process->space, &process->generated, chain.addresses[0],
                             &playback->frames);
    return 0;
}

/* The leader of a group brings the counts of all its events. */
static bool add_counters(struct playback *playback, struct perf_file_sample *sample,
                         struct sample_row row, struct imported_stack stack, struct error *error)
{
    while (cursor_left(&sample->counters)) {
        struct cursor counter = cursor_slice(&sample->counters, sample->counter_size);
        uint64_t count = cursor_u64(&counter), id = cursor_u64(&counter);
        const struct perf_file_event *event = map_get(&playback->file->event_of_id, id);
        if (!event)
            continue;
        AUTO_FREE uint64_t *last =
            map_put(&playback->last_counts, id, alloc_copy(&count, sizeof(count)));
        row.metric = event->metric;
        row.weight = last && *last <= count ? count - *last : count;
        if (!import_sample(playback->import, row, stack, error))
            return false;
    }
    return true;
}

static bool play_sample(struct playback *playback, const uint8_t *record, uint64_t time_us,
                        struct error *error)
{
    struct perf_file_sample sample;
    perf_file_sample_read(playback->file, record, &sample);
    struct recorded_process *process;
    struct sample_row row = {
        .time_us = time_us,
        .weight = sample.period,
        .metric = sample.event->metric,
        .thread =
            recorded_tasks_sampled(&playback->tasks, sample.raw.pid, sample.raw.tid, &process),
        .cpu = sample.raw.cpu,
    };
    split_chain(playback, &sample);
    struct imported_stack stack = {.flags = find_user_frames(playback, process, &sample)};
    import_spend(&playback->import->budget, STEPS_PER_FRAME * playback->frames.frames.count);
    stack.id = frame_namer_add_stack(playback->namer, playback->frames.frames.items,
                                     (struct stack_news){.count = playback->frames.frames.count},
                                     &stack.flags);
    for (size_t i = playback->kernel_chain.count; i-- > 0;)
        recorded_kernel_push(&playback->kernel, &stack, playback->kernel_chain.items[i] - (i > 0));
    return sample.counters.size ? add_counters(playback, &sample, row, stack, error)
                                : import_sample(playback->import, row, stack, error);
}

static void play_mapping(struct playback *playback, const struct perf_event_header *header,
                         struct cursor in)
{
    struct mapping_event mapping = {0};
    char build_id[BUILD_ID_TEXT_SIZE] = "";
    pid_t pid = (pid_t)cursor_u64(&in); /* and the tid */
    mapping.start = cursor_u64(&in);
    mapping.end = mapping.start + cursor_u64(&in);
    mapping.file_offset = cursor_u64(&in);
    if (header->type == PERF_RECORD_MMAP2 && header->misc & MISC_MAPPING_HAS_BUILD_ID) {
        size_t size = cursor_u32(&in) & UINT8_MAX;
        build_id_to_text(build_id, cursor_bytes(&in, BUILD_ID_SIZE), size);
        cursor_u64(&in); /* the protection and the flags */
    } else if (header->type == PERF_RECORD_MMAP2) {
        cursor_u64(&in); /* the device */
        mapping.inode = cursor_u64(&in);
        cursor_bytes(&in, 16); /* the generation, the protection and the flags */
    }
    mapping.path = cursor_string(&in);
    uint16_t mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_KERNEL)
        recorded_kernel_map(&playback->kernel, playback->file, &mapping, build_id);
    else if (mode == PERF_RECORD_MISC_USER && !(header->misc & PERF_RECORD_MISC_MMAP_DATA))
        recorded_tasks_on_mapping(&playback->tasks, pid, &mapping, build_id);
}

static bool play_record(struct playback *playback, const struct perf_file_record *record,
                        struct error *error)
{
    uint64_t time_us = (MAX(record->time_ns, playback->start_ns) - playback->start_ns) / NS_PER_US;
    struct perf_event_header header;
    struct cursor body = perf_file_record_open(record->bytes, &header);
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        return play_sample(playback, record->bytes, time_us, error);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        play_mapping(playback, &header, body);
        break;
    case PERF_RECORD_COMM:
        recorded_tasks_on_name(&playback->tasks, body, header.misc, time_us);
        break;
    case PERF_RECORD_FORK:
        recorded_tasks_on_fork(&playback->tasks, body, header.misc, time_us);
        break;
    case PERF_RECORD_EXIT:
        recorded_tasks_on_exit(&playback->tasks, body);
        break;
    case PERF_RECORD_LOST: {
        cursor_u64(&body); /* the id */
        struct count_row lost = {.time_us = time_us, .amount = cursor_u64(&body)};
        lost.key = import_string(playback->import, COUNT_LOST_RING);
        import_row(playback->import, TABLE_COUNTS, &lost);
        break;
    }
    default:
        break;
    }
    if (playback->tasks.mapping_count > MAX_MAPPINGS)
        return error_set(error, "its processes have more than %d mappings", MAX_MAPPINGS);
    return import_check(playback->import, error);
}

static int by_time(const void *first, const void *second)
{
    const struct perf_file_record *a = first, *b = second;
    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->position, b->position);
}

/* The rings of the CPUs were written one after the other. Gives the time of the first record. */
static bool sort_records(struct perf_file *file, uint64_t *start_ns, struct error *error)
{
    array_for_each(record, &file->records) {
        struct perf_event_header header;
        struct perf_file_sample sample;
        perf_file_record_open(record->bytes, &header);
        if (header.type != PERF_RECORD_SAMPLE) {
            record->time_ns = perf_file_record_time_ns(file, record->bytes);
        } else if (perf_file_sample_read(file, record->bytes, &sample)) {
            record->time_ns = sample.raw.time_ns;
            sample.event->metric = HAS_SAMPLES;
        } else {
            return error_set(error, "it is damaged: record %zu is a malformed sample",
                             record->position + 1);
        }
        if (record->time_ns && (!*start_ns || record->time_ns < *start_ns))
            *start_ns = record->time_ns;
    }
    array_sort(&file->records, by_time);
    return true;
}

static void describe_events(struct import *import, const struct perf_file *file)
{
    bool has_stacks = false, has_groups = false, has_cpu_time = false;
    for (size_t i = 0; i < file->events.count; i++) {
        struct perf_file_event *event = file->events.items[i];
        const struct perf_event_attr *attributes = &event->attributes;
        if (!event->metric && !has_groups)
            continue;
        has_groups |= attributes->sample_type & PERF_SAMPLE_READ;
        has_stacks |= attributes->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
        /* At a frequency and without periods, a sample stands for no known amount. */
        bool is_clock = attributes->type == PERF_TYPE_SOFTWARE &&
                        attributes->config <= PERF_COUNT_SW_TASK_CLOCK &&
                        (attributes->sample_type & PERF_SAMPLE_PERIOD || !attributes->freq);
        if (!event->name[0])
            snprintf(event->name, sizeof(event->name), "event-%zu", i + 1);
        event->metric =
            import_metric(import, is_clock && !has_cpu_time ? METRIC_CPU_TIME : event->name,
                          is_clock ? UNIT_NANOSECONDS : UNIT_EVENTS);
        has_cpu_time |= is_clock;
    }
    result_writer_fact(import->writer, 0, FACT_STACKS, has_stacks ? "true" : "false");
}

static void describe_machine(struct import *import, struct perf_file *file)
{
    const char *facts[][2] = {{FACT_HOST, file->host},
                              {FACT_KERNEL, file->kernel_release},
                              {FACT_CPU_MODEL, file->cpu_model},
                              {FACT_COMMAND, buffer_text(&file->command)}};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (facts[i][1][0])
            result_writer_fact(import->writer, 0, facts[i][0], facts[i][1]);
}

static bool read_perf_data(struct cursor bytes, struct import *import, struct error *error)
{
    CLEANUP(perf_file_deinit) struct perf_file file;
    uint64_t start_ns = 0;
    if (!perf_file_init(&file, bytes, &import->budget, error) ||
        !sort_records(&file, &start_ns, error) ||
        !import_begin(import, file.unix_minus_perf_ns ? file.unix_minus_perf_ns + start_ns : 0,
                      error))
        return false;
    describe_events(import, &file);
    describe_machine(import, &file);

    CLEANUP(playback_deinit) struct playback playback;
    playback_init(&playback, import, &file, start_ns);
    array_for_each(record, &file.records)
        if (!play_record(&playback, record, error))
            return false;
    recorded_code_warn(&playback.code);
    if (playback.checker.doubtful_chains)
        import_warn(import,
                    "%" PRIu64 " call chains pass through code without frame pointers, and show "
                    "it as " FUNCTION_MISSING_CALLERS " or " FUNCTION_BROKEN "; for whole stacks "
                    "record with --call-graph dwarf, or with prof -collect",
                    playback.checker.doubtful_chains);
    if (playback.checker.passed_generated_code)
        import_warn(import,
                    "callers of JIT-compiled code cannot be checked, and are right only if it "
                    "keeps frame pointers, as a JVM's does with -XX:+PreserveFramePointer");
    return true;
}

const struct import_format import_perf_data = {"perf.data", perf_file_is_recognised,
                                               read_perf_data};
