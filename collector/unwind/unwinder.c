#include "collector/unwind/unwinder.h"

#include "collector/jit/jit_step.h"
#include "collector/unwind/instruction_x86_64.h"
#include "collector/unwind/native_step.h"
#include "common/hash.h"

enum {
    MAX_ATTEMPTS = 8,
    MAX_ANTICIPATED_SIZE = 8 << 10,
    INTERPRETER_METHOD_OFFSET = 24,
    /* A recursion is plain if so many frames are at so few places. */
    RECURSION_FRAMES = 64,
    RECURSION_PLACES = 8,
};

struct unwinder {
    bool whole_stacks;
    bool met_fleeting_code;
    struct decoder *decoder;
    struct buffer joined_stack;
    struct frame_list deep_frames;
    struct tracing tracing;
};

/* One try at the user-mode part of a stack. */
struct attempt {
    struct unwinder *unwinder;
    const struct unwind_target *target;
    const struct raw_sample *sample;
    struct stack_copy stack;
    struct stack_copy rival; /* an earlier live reading, to compare the live part with */
    struct stack_copy live;  /* the present one, to compare the copied part with */
    uint64_t copied_calls;   /* a hash */
    bool rival_agrees;
    bool live_agrees;
    struct trail *trail; /* or NULL */
};

struct unwinder *unwinder_create(bool whole_stacks)
{
    struct unwinder *unwinder = NEW(struct unwinder);
    unwinder->whole_stacks = whole_stacks;
    unwinder->decoder = decoder_create();
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    decoder_destroy(unwinder->decoder);
    buffer_deinit(&unwinder->joined_stack);
    array_deinit(&unwinder->deep_frames.frames);
    tracing_deinit(&unwinder->tracing);
    free(unwinder);
}

struct moment {
    const struct unwind_target *target;
    uint64_t time_ns;
};

static bool is_return_address(void *context, uint64_t address)
{
    const struct moment *moment = context;
    const struct unwind_target *target = moment->target;
    if (target->jvm && hotspot_contains(target->jvm, address))
        return hotspot_is_return_address(target->jvm, address);
    return native_is_return_address(target->space, address) ||
           (target->jit &&
            jit_is_return_address(target->jit, target->space, address, moment->time_ns));
}

/* Code that we cannot step over can still have a name. */
static void add_reported_frames(const struct unwind_target *target, struct walk *walk)
{
    if (code_map_resolve(target->code_map, walk_instruction(walk), walk->time_ns, walk->out))
        return;
    const struct range *stub = code_map_find_stub(target->code_map, walk_instruction(walk));
    if (stub)
        frame_list_add(walk->out, (struct frame){.name = stub->value});
}

/* Sets `failure` to what it means if the step fails. */
static enum unwind_step step(const struct unwind_target *target, struct walk *walk,
                             enum sample_flag *failure)
{
    const struct mapping *mapping = NULL;
    struct return_address_test test = {is_return_address, &(struct moment){target, walk->time_ns}};
    bool is_in_jvm = target->jvm && hotspot_contains(target->jvm, walk_pc(walk));
    if (is_in_jvm) {
        enum unwind_step outcome = hotspot_step(target->jvm, walk);
        *failure = target->space->memory->refusal ? SAMPLE_BROKEN_UNREADABLE : SAMPLE_BROKEN_JVM;
        if (outcome != UNWIND_NO_RULE)
            return outcome;
    } else if ((mapping = address_space_find(target->space, walk_instruction(walk))) &&
               mapping->binary && !jit_knows_file_code(target->jit, mapping, walk)) {
        *failure = SAMPLE_BROKEN_NATIVE;
        return native_step(walk, mapping, &test);
    } else {
        walk->is_unrepeatable = true; /* these go by the time */
        *failure = SAMPLE_BROKEN_NATIVE;
        enum unwind_step outcome = target->jit && !target->jvm_is_unreadable
                                       ? jit_step(target->jit, walk, &test)
                                       : UNWIND_NO_RULE;
        if (outcome != UNWIND_NO_RULE)
            return outcome;
        *failure = mapping && target->jvm_is_unreadable ? SAMPLE_BROKEN_UNREADABLE
                                                        : SAMPLE_BROKEN_UNMAPPED;
    }
    add_reported_frames(target, walk);
    return UNWIND_FAILED;
}

static void compare_word(struct attempt *attempt, uint64_t address)
{
    uint64_t ours, theirs;
    if (!stack_copy_read(&attempt->stack, address, &ours))
        return;
    if (address < stack_copy_end(&attempt->sample->stack)) {
        attempt->copied_calls = hash_word(attempt->copied_calls ^ ours);
        attempt->live_agrees &= stack_copy_read(&attempt->live, address, &theirs) && ours == theirs;
    } else if (stack_copy_read(&attempt->rival, address, &theirs) && ours != theirs) {
        attempt->rival_agrees = false;
    }
}

/* Compares the words that decided a step: the return address, and an interpreted method. */
static void compare_step(struct attempt *attempt, const struct walk *walk, uint64_t callee_fp)
{
    const struct frame_list *out = walk->out;
    if (out->frames.count && out->frames.items[out->frames.count - 1].tier == TIER_INTERPRETED) {
        compare_word(attempt, callee_fp - INTERPRETER_METHOD_OFFSET);
        compare_word(attempt, callee_fp + sizeof(callee_fp));
    } else {
        compare_word(attempt, walk_sp(walk) - sizeof(callee_fp));
    }
}

static uint32_t walk_stack(struct attempt *attempt, struct frame_list *out)
{
    struct walk walk = {
        .registers = attempt->sample->registers,
        .stack = attempt->stack,
        .time_ns = attempt->sample->time_ns,
        .out = out,
        .space = attempt->target->space,
        .decoder = attempt->unwinder->decoder,
    };
    out->frames.count = 0;
    attempt->rival_agrees = attempt->live_agrees = true;
    attempt->copied_calls = 0;
    struct tracing *tracing = &attempt->unwinder->tracing;
    tracing_begin(tracing, attempt->trail, &walk);
    if (attempt->target->jvm && attempt->target->expects_java)
        hotspot_anticipate(
            attempt->target->jvm, walk.stack.bytes,
            MIN(tracing_new_size(tracing, &walk.stack), (size_t)MAX_ANTICIPATED_SIZE));
    for (size_t steps = 0; steps < MAX_STACK_DEPTH && out->frames.count < MAX_STACK_DEPTH;
         steps++) {
        enum sample_flag failure = SAMPLE_BROKEN_NATIVE;
        uint64_t fp = walk.registers.value[REGISTER_FP];
        enum unwind_step outcome =
            tracing_join(tracing, &walk) ? UNWIND_ROOT : step(attempt->target, &walk, &failure);
        attempt->unwinder->met_fleeting_code |= walk.is_unrepeatable;
        if (outcome == UNWIND_ROOT || (!attempt->unwinder->whole_stacks &&
                                       (out->frames.count || outcome != UNWIND_STEPPED))) {
            return walk.flags;
        }
        if (outcome == UNWIND_PAST_STACK)
            failure =
                attempt->sample->stack_is_full ? SAMPLE_TRUNCATED_COPY : SAMPLE_TRUNCATED_PAGE;
        if (outcome != UNWIND_STEPPED)
            return walk.flags | SAMPLE_BIT(failure);
        if (attempt->live.size)
            compare_step(attempt, &walk, fp);
    }
    return walk.flags | SAMPLE_BIT(SAMPLE_TRUNCATED_DEPTH);
}

static uint32_t walk_until_confirmed(struct attempt *attempt, struct frame_list *out)
{
    for (int i = 0; i < MAX_ATTEMPTS; i++) {
        uint32_t flags = walk_stack(attempt, out);
        if (!attempt->target->jvm || hotspot_confirm(attempt->target->jvm))
            return flags;
        attempt->unwinder->met_fleeting_code = true;
    }
    out->frames.count = 0;
    return SAMPLE_BIT(SAMPLE_BROKEN_JVM);
}

static bool is_same_place(const struct frame *a, const struct frame *b)
{
    return a->name == b->name && a->address == b->address && a->bytecode == b->bytecode;
}

static bool ends_in_plain_recursion(const struct frame_list *stack)
{
    if (stack->frames.count < RECURSION_FRAMES)
        return false;
    const struct frame *last = stack->frames.items + stack->frames.count - RECURSION_FRAMES;
    size_t places = 0;
    for (size_t i = 0; i < RECURSION_FRAMES; i++) {
        size_t first = 0;
        while (!is_same_place(&last[first], &last[i]))
            first++;
        places += first == i;
    }
    return places <= RECURSION_PLACES;
}

/* Replaces the frames and flags of a truncated stack, if live memory can finish it. */
static void finish_from_live_memory(struct unwinder *unwinder, struct attempt *attempt,
                                    struct frame_list *out, uint32_t *flags)
{
    const struct unwind_target *target = attempt->target;
    const struct stack_copy *copy = &attempt->sample->stack;
    uint32_t deep_flags;
    do {
        if (!deep_stack_extend(target->deep, target->space->memory, target->drain, copy,
                               &unwinder->joined_stack))
            return;
        attempt->stack = (struct stack_copy){copy->address, unwinder->joined_stack.data,
                                             .size = unwinder->joined_stack.size};
        attempt->live = deep_stack_live(target->deep);
        attempt->rival = deep_stack_rival(target->deep, copy);
        deep_flags = walk_until_confirmed(attempt, &unwinder->deep_frames);
    } while (deep_flags & (TRUNCATED_BITS & ~SAMPLE_BIT(SAMPLE_TRUNCATED_DEPTH)) &&
             deep_stack_reach_further(target->deep));

    if (deep_flags & (TRUNCATED_BITS | BROKEN_BITS))
        return;
    bool is_under_live_root =
        !ends_in_plain_recursion(out) ||
        deep_stack_has_seen(target->deep, attempt->copied_calls, attempt->live_agrees);
    if (!deep_stack_judge(target->deep, attempt->rival_agrees) || !is_under_live_root)
        return;
    struct frame_list truncated = *out;
    *out = unwinder->deep_frames;
    unwinder->deep_frames = truncated;
    *flags = deep_flags | SAMPLE_BIT(SAMPLE_LIVE_READ);
}

static struct trail *usable_trail(const struct unwind_target *target, uint64_t time_ns)
{
    if (!target->trail)
        return NULL;
    /* All of them only grow, so their sum moves if any does. */
    uint64_t version = target->space->version + target->code_map->names->sweeps +
                       (target->jvm ? 1 + hotspot_code_version(target->jvm) : 0);
    bool is_recent = trail_advance(target->trail, time_ns, version);
    return is_recent ? target->trail : NULL;
}

static uint32_t unwind_user_frames(struct unwinder *unwinder, const struct unwind_target *target,
                                   const struct raw_sample *sample, struct frame_list *out)
{
    struct attempt attempt = {unwinder, target, sample, .stack = sample->stack};
    if (unwinder->whole_stacks)
        attempt.trail = usable_trail(target, sample->time_ns);
    if (target->jvm)
        hotspot_count_sample(target->jvm);
    uint32_t flags = walk_until_confirmed(&attempt, out);
    tracing_end(&unwinder->tracing, out, flags, !unwinder->met_fleeting_code);
    attempt.trail = NULL;
    if (flags & (TRUNCATED_BITS & ~SAMPLE_BIT(SAMPLE_TRUNCATED_DEPTH)) && target->deep)
        finish_from_live_memory(unwinder, &attempt, out, &flags);

    const struct name_pool *names = target->code_map->names;
    if (out->frames.count == 0)
        frame_list_add(out, (struct frame){.name = names->unknown});
    if (out->frames.items[0].kind == FRAME_NAMED && out->frames.items[0].tier != TIER_INTERPRETED)
        out->frames.items[0].address = sample->registers.value[REGISTER_PC];
    if (flags & (TRUNCATED_BITS | BROKEN_BITS))
        frame_list_add(
            out, (struct frame){.name = flags & BROKEN_BITS ? names->broken : names->truncated});
    return flags;
}

/* During an exec the registers are still those of a program that has gone. */
static bool has_user_frames(const struct unwind_target *target, const struct raw_sample *sample)
{
    return sample->registers.known &&
           (sample->kernel_depth == 0 || sample->stack.size > 0 ||
            range_list_find(&target->space->mappings, sample->registers.value[REGISTER_PC]));
}

uint32_t unwinder_run(struct unwinder *unwinder, const struct unwind_target *target,
                      const struct raw_sample *sample, struct frame_list *out)
{
    size_t kernel_depth =
        unwinder->whole_stacks ? sample->kernel_depth : MIN(sample->kernel_depth, 1);
    uint32_t flags = 0;
    unwinder->met_fleeting_code = false;
    out->frames.count = 0;
    if (has_user_frames(target, sample) && (unwinder->whole_stacks || kernel_depth == 0))
        flags = unwind_user_frames(unwinder, target, sample, out);
    else if (kernel_depth == 0)
        frame_list_add(out, (struct frame){.name = target->code_map->names->unknown});

    if (kernel_depth > 0)
        array_splice(&out->frames, 0, 0, kernel_depth);
    for (size_t i = 0; i < kernel_depth; i++)
        out->frames.items[i] =
            (struct frame){.kind = FRAME_KERNEL, .address = sample->kernel_chain[i] - (i > 0)};
    return flags;
}

bool unwinder_met_fleeting_code(const struct unwinder *unwinder)
{
    return unwinder->met_fleeting_code;
}
