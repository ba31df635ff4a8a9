#include "collector/unwind/trail.h"

#include "common/clock.h"
#include "common/hash.h"

/* Less than a drain, for which the reader trusts what it knows of the code cache anyway. */
#define MAX_GAP_NS (8 * NS_PER_MS)

enum {
    MAX_FRAMES = 1024,
    MAX_WORDS = 4096
};

void trail_deinit(struct trail *trail)
{
    array_deinit(&trail->steps);
    array_deinit(&trail->words);
    array_deinit(&trail->frames);
}

void tracing_deinit(struct tracing *tracing)
{
    array_deinit(&tracing->steps);
    array_deinit(&tracing->reads);
}

bool trail_advance(struct trail *trail, uint64_t time_ns, uint64_t code_version)
{
    bool is_recent = time_ns - trail->time_ns < MAX_GAP_NS;
    if (!is_recent || code_version != trail->code_version)
        trail->steps.count = 0;
    trail->time_ns = time_ns;
    trail->code_version = code_version;
    return is_recent;
}

static size_t count_valid_steps(const struct trail *trail, const struct stack_copy *stack)
{
    /* Another CPU has just written the copy, so each word would be a wait of its own. */
    for (size_t i = 0; trail->steps.count && i < trail->words.count; i++)
        if (trail->words.items[i].address - stack->address < stack->size)
            __builtin_prefetch(stack->bytes + (trail->words.items[i].address - stack->address));
    size_t next = 0;
    for (size_t i = 0; i < trail->steps.count; i++)
        for (uint64_t value; next < trail->steps.items[i].words; next++) {
            const struct stack_word *word = &trail->words.items[next];
            if (!stack_copy_read(stack, word->address, &value) || value != word->value)
                return i;
        }
    return trail->steps.count;
}

void tracing_begin(struct tracing *tracing, struct trail *trail, struct walk *walk)
{
    tracing->trail = trail;
    if (!trail)
        return;
    tracing->valid_steps = count_valid_steps(trail, &walk->stack);
    tracing->joined_steps = tracing->steps.count = tracing->reads.count = 0;
    tracing->is_spoilt = false;
    tracing->leaf_flags = 0;
    walk->stack.reads = &tracing->reads;
}

size_t tracing_new_size(const struct tracing *tracing, const struct stack_copy *stack)
{
    if (!tracing->trail || !tracing->valid_steps)
        return stack->size;
    uint64_t sp = tracing->trail->steps.items[tracing->valid_steps - 1].sp;
    return MIN(sp - MIN(sp, stack->address), stack->size);
}

static uint64_t hash_registers(const struct registers *registers)
{
    uint64_t hash = registers->known;
    for (uint32_t left = registers->known; left; left &= left - 1)
        hash = hash_word(hash ^ registers->value[__builtin_ctz(left)]);
    return hash;
}

static void add_old_frames(const struct trail *trail, size_t count, struct frame_list *out)
{
    array_reserve(&out->frames, out->frames.count + count);
    while (count > 0)
        out->frames.items[out->frames.count++] = trail->frames.items[--count];
}

bool tracing_join(struct tracing *tracing, struct walk *walk)
{
    const struct trail *trail = tracing->trail;
    if (!trail)
        return false;
    /* Only the leaf and what a signal interrupted are stepped otherwise than at a call. */
    if (walk->registers.interrupted) {
        tracing->is_spoilt |= tracing->steps.count > 0;
        return false;
    }
    if (tracing->steps.count == 0)
        tracing->leaf_flags = walk->flags & SAMPLE_BIT(SAMPLE_COARSE_INLINING);

    struct trail_step step = {walk_sp(walk), hash_registers(&walk->registers),
                              walk->out->frames.count, tracing->reads.count};
    while (tracing->valid_steps > 0 && trail->steps.items[tracing->valid_steps - 1].sp < step.sp)
        tracing->valid_steps--;
    const struct trail_step *old =
        tracing->valid_steps ? &trail->steps.items[tracing->valid_steps - 1] : NULL;
    if (!old || old->sp != step.sp || old->registers_hash != step.registers_hash) {
        array_push(&tracing->steps, step);
        return false;
    }
    tracing->joined_steps = tracing->valid_steps;
    add_old_frames(trail, old->frames, walk->out);
    return true;
}

void tracing_end(struct tracing *tracing, const struct frame_list *stack, uint32_t flags,
                 bool is_repeatable)
{
    struct trail *trail = tracing->trail;
    if (!trail)
        return;
    trail->steps.count = tracing->joined_steps;
    const struct trail_step *last =
        trail->steps.count ? &trail->steps.items[trail->steps.count - 1] : NULL;
    trail->frames.count = last ? last->frames : 0;
    trail->words.count = last ? last->words : 0;
    if (tracing->is_spoilt || !is_repeatable || flags != tracing->leaf_flags ||
        stack->frames.count > MAX_FRAMES || trail->words.count + tracing->reads.count > MAX_WORDS) {
        trail->steps.count = 0;
        return;
    }

    size_t frames_left = stack->frames.count - trail->frames.count;
    size_t words_left = tracing->reads.count;
    for (size_t i = tracing->steps.count; i-- > 0;) {
        struct trail_step step = tracing->steps.items[i];
        while (frames_left > step.frames)
            array_push(&trail->frames, stack->frames.items[--frames_left]);
        while (words_left > step.words)
            array_push(&trail->words, tracing->reads.items[--words_left]);
        step.frames = trail->frames.count;
        step.words = trail->words.count;
        array_push(&trail->steps, step);
    }
}
