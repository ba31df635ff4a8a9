#include "collector/record/code_keeper.h"

#include <stdatomic.h>

#include "common/hash.h"
#include "native/function_code.h"
#include "result/code.h"

/* Sizes are those of cost_of(). A segment's budget grows with its samples. */
enum {
    BUDGET_PER_SAMPLE = 2,
    BUDGET_FOR_HOT = 512 << 10, /* for code with a hundredth of the samples */
    HOT_PERCENT = 1,
    HOTTEST_PERCENT = 5,
    HOTTEST_SAMPLES = 25,
    MAX_HELD = 16 << 20,
};

struct candidate {
    uint64_t key;
    uint64_t samples; /* in this segment */
    struct warmth warmth;
    uint64_t sampled_ns;
    bool was_tried;
    bool is_stored; /* in this segment */
    struct code_copy *copy;
    uint32_t compilation;
    char *path; /* these three of native code */
    char *build_id;
    struct binary *binary; /* while the copy lacks its names: most are never stored */
};

struct code_keeper {
    struct result_writer *writer;
    uint64_t segment;
    uint64_t samples; /* in this segment */
    uint64_t spent_on_hot;
    uint64_t spent_on_rest;
    uint64_t held;
    uint64_t now_ns;
    struct map candidates;
    ARRAY(struct candidate *) copied;
};

struct code_keeper *code_keeper_create(void)
{
    return NEW(struct code_keeper);
}

static size_t cost_of(const struct code_copy *copy)
{
    return copy->bytes.size + 8 * (copy->places.count + copy->calls.count) +
           16 * copy->texts.strings.count;
}

static void complete_copy(struct code_keeper *keeper, struct candidate *candidate)
{
    if (!candidate->binary)
        return;
    struct elf_image *image;
    struct symbolizer *symbolizer = binary_symbolizer(candidate->binary, &image);
    keeper->held -= cost_of(candidate->copy);
    code_copy_add_names(candidate->copy, image, symbolizer);
    keeper->held += cost_of(candidate->copy);
    TAKE(candidate->binary)->unnamed_copies--;
}

static void drop_copy(struct code_keeper *keeper, struct candidate *candidate)
{
    if (candidate->binary)
        TAKE(candidate->binary)->unnamed_copies--;
    keeper->held -= cost_of(candidate->copy);
    code_copy_destroy(TAKE(candidate->copy));
    free(TAKE(candidate->path));
    free(TAKE(candidate->build_id));
    candidate->was_tried = false;
}

void code_keeper_destroy(struct code_keeper *keeper)
{
    array_for_each(candidate, &keeper->copied)
        drop_copy(keeper, *candidate);
    array_deinit(&keeper->copied);
    map_deinit_values(&keeper->candidates);
    free(keeper);
}

void code_keeper_begin_segment(struct code_keeper *keeper, struct result_writer *writer)
{
    keeper->writer = writer;
    keeper->segment++;
    keeper->samples = keeper->spent_on_hot = keeper->spent_on_rest = 0;
    size_t kept = 0;
    array_for_each(candidate, &keeper->copied) {
        /* Native code that was not worth storing can be copied again, should it get hot. */
        if ((*candidate)->path && !(*candidate)->is_stored)
            drop_copy(keeper, *candidate);
        else
            keeper->copied.items[kept++] = map_remove(&keeper->candidates, (*candidate)->key);
    }
    keeper->copied.count = kept;
    map_deinit_values(&keeper->candidates);
    array_for_each(candidate, &keeper->copied) {
        (*candidate)->samples = 0;
        (*candidate)->warmth = (struct warmth){0};
        (*candidate)->is_stored = false;
        map_put(&keeper->candidates, (*candidate)->key, *candidate);
    }
}

static struct candidate *find_candidate(struct code_keeper *keeper, uint64_t key)
{
    struct candidate *candidate = map_get(&keeper->candidates, key);
    if (!candidate) {
        candidate = alloc_copy(&(struct candidate){.key = key}, sizeof(*candidate));
        map_put(&keeper->candidates, key, candidate);
    }
    candidate->sampled_ns = keeper->now_ns;
    return candidate;
}

/* Takes the copy, which may be NULL, and returns whether the candidate now has it. */
static bool hold(struct code_keeper *keeper, struct candidate *candidate, struct code_copy *copy)
{
    candidate->was_tried = true;
    if (!copy || candidate->copy || keeper->held > MAX_HELD) {
        code_copy_destroyp(&copy);
        return false;
    }
    candidate->copy = copy;
    keeper->held += cost_of(copy);
    array_push(&keeper->copied, candidate);
    return true;
}

static void note_native(struct code_keeper *keeper, const struct frame *leaf)
{
    struct elf_image *image;
    struct symbolizer *symbolizer = binary_symbolizer(leaf->binary, &image);
    uint64_t start, end;
    if (!symbolizer || !symbolizer_find_bounds(symbolizer, leaf->address, &start, &end))
        return;
    /* The top bit sets it apart from the number of a compilation. */
    struct candidate *candidate = find_candidate(
        keeper, hash_word(binary_file_hash(leaf->binary) + start) | UINT64_C(1) << 63);
    candidate->samples++;
    if (warmth_add_sample(&candidate->warmth, keeper->samples, keeper->samples) &&
        !candidate->was_tried &&
        hold(keeper, candidate, code_copy_bytes_from_image(image, symbolizer, leaf->address))) {
        candidate->path = string_copy(leaf->binary->path);
        candidate->build_id = string_copy(elf_image_build_id(image));
        candidate->binary = leaf->binary;
        candidate->binary->unnamed_copies++;
    }
}

static void note_method(struct code_keeper *keeper, const struct frame *frame)
{
    struct code_name *name = frame->name;
    struct compiled_copy *copies = name->copies ? atomic_exchange(&name->copies, NULL) : NULL;
    for (struct compiled_copy *copy = copies; copy; copy = copy->next) {
        struct candidate *candidate = find_candidate(keeper, copy->compilation);
        candidate->compilation = copy->compilation;
        hold(keeper, candidate, TAKE(copy->code));
    }
    compiled_copies_destroy(copies);

    struct method_loops *loops = frame->bytecode ? name->loops : NULL;
    for (size_t i = 0; loops && i < loops->count && loops->items[i].first < frame->bytecode; i++) {
        struct method_loop *loop = &loops->items[i];
        if (loop->stored_segment == keeper->segment || frame->bytecode - 1 > loop->last)
            continue;
        loop->stored_segment = keeper->segment;
        result_writer_add(
            keeper->writer, TABLE_LOOPS,
            &(struct loop_row){name->function_id, loop->line, loop->first, loop->last});
    }
}

void code_keeper_note_sample(struct code_keeper *keeper, const struct frame *frames, size_t count,
                             uint64_t time_ns)
{
    keeper->samples++;
    keeper->now_ns = time_ns;
    for (size_t i = 0; i < count; i++)
        if (frames[i].kind == FRAME_NAMED)
            note_method(keeper, &frames[i]);
    if (count && frames[0].kind == FRAME_NATIVE)
        note_native(keeper, &frames[0]);
    else if (count && frames[0].compilation)
        find_candidate(keeper, frames[0].compilation)->samples++;
}

static bool has_share(const struct code_keeper *keeper, const struct candidate *candidate,
                      unsigned percent)
{
    return candidate->samples * 100 >= keeper->samples * percent;
}

/* The account that has room for the copy, or NULL. */
static uint64_t *find_budget(struct code_keeper *keeper, const struct candidate *candidate)
{
    size_t cost = cost_of(candidate->copy);
    if (has_share(keeper, candidate, HOT_PERCENT) && keeper->spent_on_hot + cost <= BUDGET_FOR_HOT)
        return &keeper->spent_on_hot;
    if (keeper->spent_on_rest + cost <= keeper->samples * BUDGET_PER_SAMPLE)
        return &keeper->spent_on_rest;
    return NULL;
}

static void store(struct code_keeper *keeper, struct candidate *candidate)
{
    if (candidate->is_stored || !candidate->samples || !find_budget(keeper, candidate))
        return;
    complete_copy(keeper, candidate);
    uint64_t *spent = find_budget(keeper, candidate);
    if (!spent)
        return;
    *spent += cost_of(candidate->copy);
    candidate->is_stored = true;
    uint32_t module =
        candidate->path ? add_file_module(keeper->writer, candidate->path, candidate->build_id) : 0;
    code_store(keeper->writer, candidate->copy, module, stored_compilation(candidate->compilation));
}

static void drop_stale_copies(struct code_keeper *keeper)
{
    size_t kept = 0;
    array_for_each(slot, &keeper->copied) {
        struct candidate *candidate = *slot;
        bool may_be_stored = !candidate->is_stored && candidate->samples &&
                             has_share(keeper, candidate, HOT_PERCENT);
        if (candidate->sampled_ns + CODE_COPY_LIFE_NS < keeper->now_ns && !may_be_stored)
            drop_copy(keeper, candidate);
        else
            keeper->copied.items[kept++] = candidate;
    }
    keeper->copied.count = kept;
}

void code_keeper_store_hottest(struct code_keeper *keeper)
{
    array_for_each(candidate, &keeper->copied)
        if ((*candidate)->samples >= HOTTEST_SAMPLES &&
            has_share(keeper, *candidate, HOTTEST_PERCENT))
            store(keeper, *candidate);
    drop_stale_copies(keeper);
    array_for_each(candidate, &keeper->copied)
        if ((*candidate)->binary && (*candidate)->binary->is_unmapped)
            complete_copy(keeper, *candidate);
}

/* Native code can be read from its binary later, while a compilation is gone for good. */
static int compare_heat(const void *left, const void *right)
{
    const struct candidate *const *a = left, *const *b = right;
    if (!(*a)->compilation != !(*b)->compilation)
        return (*a)->compilation ? -1 : 1;
    return COMPARE((*b)->samples, (*a)->samples);
}

void code_keeper_store_hot(struct code_keeper *keeper)
{
    array_sort(&keeper->copied, compare_heat);
    array_for_each(candidate, &keeper->copied)
        store(keeper, *candidate);
    drop_stale_copies(keeper);
}
