#include "collector/allocation/live_set.h"

#include "common/hash.h"
#include "common/text.h"
#include "result/vocabulary.h"

enum {
    MAX_HELD_BYTES = 96 << 20,
    BYTES_PER_BLOCK = 96, /* with its place in the map */
};

struct site {
    uint64_t key;
    size_t blocks;
    size_t own_bytes;
    struct subject thread;
    char *thread_name, *object, *task;
    uint64_t segment; /* in which the thread had that name */
    uint32_t flags;
    struct frame_list stack;
    uint64_t bytes, count; /* while the set is being recorded */
};

struct block {
    struct site *site;
    uint64_t time_ns;
    struct amount amount;
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_word(hash ^ (text ? hash_bytes(text, strlen(text)) : 0));
}

static uint64_t hash_site(const struct thread *thread, const struct unwound_sample *sample)
{
    uint64_t hash =
        hash_word(hash_bytes(&thread->subject, sizeof(thread->subject)) ^ sample->flags);
    array_for_each(frame, &sample->stack->frames) {
        uint64_t words[] = {hash, (uintptr_t)frame->name, frame->address,
                            (uint64_t)frame->line << 32 | frame->bytecode,
                            frame->tier << 1 | frame->inlined};
        hash = hash_bytes(words, sizeof(words));
    }
    return hash_text(hash_text(hash, sample->raw->object), sample->task);
}

static void count_references(const struct frame_list *stack, int change)
{
    array_for_each(frame, &stack->frames) {
        if (frame->kind == FRAME_NAMED && frame->name)
            frame->name->references += change;
        else if (frame->kind == FRAME_NATIVE && frame->binary)
            frame->binary->references += change;
    }
}

static char *copy_text(struct site *site, const char *text)
{
    site->own_bytes += text ? strlen(text) + 1 : 0;
    return text ? string_copy(text) : NULL;
}

static struct site *create_site(uint64_t key, const struct thread *thread,
                                const struct unwound_sample *sample)
{
    size_t depth = sample->stack->frames.count, size = depth * sizeof(struct frame);
    struct site *site = NEW(struct site);
    *site = (struct site){
        key, .own_bytes = sizeof(*site) + size, .thread = thread->subject, .flags = sample->flags,
        .stack.frames = {alloc_copy(sample->stack->frames.items, size), depth, depth}};
    site->segment = thread->described_segment;
    site->thread_name = copy_text(site, thread->name);
    site->object = copy_text(site, sample->raw->object);
    site->task = copy_text(site, sample->task);
    count_references(&site->stack, 1);
    return site;
}

static void release_block(struct live_set *set, struct block *block)
{
    struct site *site = block->site;
    free(block);
    *set->held_bytes -= BYTES_PER_BLOCK;
    if (--site->blocks)
        return;
    *set->held_bytes -= site->own_bytes;
    map_remove(&set->sites, site->key);
    count_references(&site->stack, -1);
    array_deinit(&site->stack.frames);
    free(site->thread_name);
    free(site->object);
    free(site->task);
    free(site);
}

void live_set_clear(struct live_set *set)
{
    map_for_each(entry, &set->blocks)
        release_block(set, entry->value);
    map_deinit(&set->blocks);
    map_deinit(&set->sites);
}

bool live_set_add(struct live_set *set, uint64_t id, struct amount amount,
                  const struct thread *thread, const struct unwound_sample *sample)
{
    live_set_remove(set, id);
    if (*set->held_bytes >= MAX_HELD_BYTES)
        return false;
    uint64_t key = hash_site(thread, sample);
    struct site *site = map_get(&set->sites, key);
    if (!site) {
        site = create_site(key, thread, sample);
        map_put(&set->sites, key, site);
        *set->held_bytes += site->own_bytes;
    }
    site->blocks++;
    *set->held_bytes += BYTES_PER_BLOCK;
    struct block block = {site, sample->raw->time_ns, amount};
    map_put(&set->blocks, id, alloc_copy(&block, sizeof(block)));
    return true;
}

void live_set_remove(struct live_set *set, uint64_t id)
{
    struct block *block = map_remove(&set->blocks, id);
    if (block)
        release_block(set, block);
}

/* This segment may be the first to mention a thread that has long ended. */
static void describe_thread(const struct site *site, struct process *process,
                            struct recorder *recorder)
{
    struct thread *thread = process ? map_get(&process->threads, site->thread.tid) : NULL;
    if (thread && thread->subject.thread_start_ns == site->thread.thread_start_ns)
        thread_describe(thread, process->jvm.library_address, recorder);
    else if (site->thread_name && site->segment != recorder_segment(recorder))
        recorder_add_thread_name(recorder, &site->thread, site->thread_name, THREAD_APPLICATION);
}

uint64_t live_set_record(struct live_set *set, struct tracker *tracker, struct process *process,
                         uint64_t until_ns, uint64_t now_ns)
{
    struct recorder *recorder = tracker_recorder(tracker);
    uint64_t later_bytes = 0;
    map_for_each(entry, &set->blocks) {
        const struct block *block = entry->value;
        if (block->time_ns > until_ns) {
            later_bytes += block->amount.bytes;
            continue;
        }
        block->site->bytes += block->amount.bytes;
        block->site->count += block->amount.count;
    }
    if (process && set->blocks.count)
        process_describe(process, recorder);
    map_for_each(entry, &set->sites) {
        struct site *site = entry->value;
        if (!site->bytes)
            continue;
        describe_thread(site, process, recorder);
        struct raw_sample raw = {
            now_ns,
            {{METRIC_LIVE, UNIT_BYTES}, site->bytes, .count = MIN(site->count, UINT32_MAX)},
            .object = site->object};
        struct unwound_sample sample = {&raw, &site->stack, site->flags, .task = site->task};
        if (!recorder_add_sample(recorder, &site->thread, &sample))
            tracker_on_loss(tracker, now_ns, COUNT_LOST_BACKLOG, 1);
        site->bytes = site->count = 0;
    }
    return later_bytes;
}
