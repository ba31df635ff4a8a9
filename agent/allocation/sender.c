/*
 * Thinning keeps the totals unbiased: a sample's chance is fixed before it is drawn, and one that
 * is kept carries the inverse. Each level doubles the interval, in effect, so an allocation that is
 * larger than that is never left out.
 */
#include "agent/allocation/sender.h"

#include "agent/allocation/capture_x86_64.h"
#include "agent/sampler/context_copy.h"
#include "common/clock.h"
#include "common/hash.h"

#define WINDOW_NS (100 * NS_PER_MS)

/* For each load: how much is free, and how much more makes a level. */
enum {
    FREE_SAMPLES = 1024,
    SAMPLES_PER_LEVEL = 128,
    FREE_BACKLOG = SAMPLE_HALF_SIZE / 2,
    BACKLOG_PER_LEVEL = SAMPLE_HALF_SIZE / 64,
    FREE_WATCHED = 16 << 10,
    WATCHED_PER_LEVEL = 4 << 10,
    MAX_LEVEL = 40,
};

double random_fraction(uint64_t *state)
{
    *state += 0x9e3779b97f4a7c15ULL;
    return (double)((hash_word(hash_word(*state)) >> 11) + 1) * 0x1p-53;
}

static unsigned level_of(int64_t load, int64_t free, int64_t per_level)
{
    int64_t level = load < free ? 0 : 1 + (load - free) / per_level;
    return level < MAX_LEVEL ? level : MAX_LEVEL;
}

static float scale_at(const struct sender *sender, unsigned level, uint64_t size)
{
    double intervals = size > sender->interval ? (double)size / (double)sender->interval : 1;
    double scale = (double)(UINT64_C(1) << level) / intervals;
    return scale > 1 ? (float)scale : 1;
}

bool sender_choose(struct sender *sender, const struct sample_memory *memory, uint64_t size,
                   struct choice *choice)
{
    uint64_t now_ns = monotonic_ns(), window = now_ns / WINDOW_NS;
    if (sender->window < window) {
        sender->window = window;
        sender->sent_in_window = 0;
    }
    unsigned by_rate = level_of(sender->sent_in_window, FREE_SAMPLES, SAMPLES_PER_LEVEL);
    unsigned by_backlog =
        level_of((int64_t)(memory->cursor % SAMPLE_ROUND), FREE_BACKLOG, BACKLOG_PER_LEVEL);
    float scale = scale_at(sender, by_rate > by_backlog ? by_rate : by_backlog, size);
    float live_scale =
        scale_at(sender, level_of(sender->watched, FREE_WATCHED, WATCHED_PER_LEVEL), size);

    uint64_t seed = now_ns ^ (uintptr_t)choice;
    double draw = random_fraction(&seed);
    if (draw * scale > 1)
        return false;
    sender->sent_in_window++;
    *choice = (struct choice){draw * live_scale <= 1,
                              {0, scale, live_scale > scale ? live_scale : scale}};
    return true;
}

bool sender_send(struct sample_memory *memory, uint64_t size, const char *type,
                 const struct allocation_preamble *preamble)
{
    ucontext_t context;
    memset(&context.uc_mcontext, 0, sizeof(context.uc_mcontext));
    capture_registers(&context);
    return context_copy_send(memory, &context,
                             &(struct context_sample){SAMPLE_ALLOCATION, size, type,
                                                      SAMPLE_MAX_STACK_SIZE, preamble,
                                                      sizeof(*preamble)});
}

void sender_tell(struct sender *sender, enum sample_record_type type, uint64_t id)
{
    struct sample_memory *memory = sample_ring_enter(&sender->ring);
    if (!memory)
        return;
    struct sample_draft draft;
    if (sample_ring_reserve(memory, type, 0, NULL, 0, &draft)) {
        draft.record->weight = id;
        sample_ring_commit(&draft);
    } else {
        memory->dropped++;
    }
    sample_ring_leave(&sender->ring);
}
