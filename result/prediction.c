#include "result/prediction.h"

enum {
    LOOK_AHEAD = 8
};

/* The item at `index`, after growing the array with zeroes if need be. */
#define item_at(array, index)                                                                      \
    ({                                                                                             \
        if ((index) >= (array)->count) {                                                           \
            array_reserve(array, (index) + 1);                                                     \
            memset((array)->items + (array)->count, 0,                                             \
                   ((index) + 1 - (array)->count) * sizeof(*(array)->items));                      \
            (array)->count = (index) + 1;                                                          \
        }                                                                                          \
        &(array)->items[index];                                                                    \
    })

void prediction_deinit(struct prediction *prediction)
{
    for (size_t column = 0; column < MAX_COLUMNS; column++)
        array_deinit(&prediction->columns[column].by_function);
    array_deinit(&prediction->stacks);
    array_deinit(&prediction->callee_places);
    array_deinit(&prediction->callees);
    *prediction = (struct prediction){0};
}

size_t prediction_bytes(const struct prediction *prediction)
{
    return prediction->callee_places.count * sizeof(uint32_t) +
           prediction->callees.count * sizeof(struct callees);
}

/* Ids are given out as they are first used, so the one after the newest is the likeliest. */
static uint64_t encode_id(uint64_t *newest, uint64_t id)
{
    uint64_t stored = id == *newest + 1 ? 0 : id + 1;
    *newest = MAX(*newest, id);
    return stored;
}

static uint64_t decode_id(uint64_t *newest, uint64_t stored)
{
    uint64_t id = stored ? stored - 1 : *newest + 1;
    *newest = MAX(*newest, id);
    return id;
}

/* 0 stands for itself, so the differences skip the one that would lead to it. */
static uint64_t code_by_function(struct function_history *history, uint64_t function,
                                 uint64_t input, bool is_encoding)
{
    if (!input)
        return 0;
    uint64_t *last = item_at(&history->by_function, function);
    uint64_t expected = *last ? *last : history->latest, skipped = zigzag(-expected);
    uint64_t value = is_encoding ? input : expected + unzigzag(input - (input <= skipped));
    *last = history->latest = value;
    uint64_t difference = zigzag(value - expected);
    return is_encoding ? difference + (difference < skipped) : value;
}

/* Of the stack that comes next. */
static struct known_stack caller_at(const struct prediction *prediction, uint64_t distance)
{
    size_t id = prediction->stacks.count - distance;
    return id ? prediction->stacks.items[id - 1] : (struct known_stack){0};
}

/* Ranks vary at random, so this has no branch on them. */
static void move_to_front(uint32_t *callees, uint32_t rank, uint32_t frame)
{
    typedef int32_t four __attribute__((vector_size(16)));
    /* From the back, so that each step reads the frames before it as they were. */
#pragma GCC unroll 4
    for (int32_t i = RECENT_CALLEES - 4; i >= 0; i -= 4) {
        four old, moved = {(int32_t)frame};
        memcpy(&old, callees + i, sizeof(old));
        if (i > 0)
            memcpy(&moved, callees + i - 1, sizeof(moved));
        else
            moved |= (four){0, old[0], old[1], old[2]};
        four stays = (four){i, i + 1, i + 2, i + 3} > (int32_t)rank;
        moved = (old & stays) | (moved & ~stays);
        memcpy(callees + i, &moved, sizeof(moved));
    }
}

static uint64_t encode_callee(struct prediction *prediction, uint64_t distance, uint32_t frame)
{
    uint32_t caller_frame = prediction->stack_rows[prediction->encoded_stacks++ - distance].frame;
    uint32_t *place = item_at(&prediction->callee_places, caller_frame);
    if (!*place)
        *place = prediction->callees.count + 1;
    uint32_t *callees = item_at(&prediction->callees, *place - 1)->frames;
    size_t rank = 0;
    while (rank < RECENT_CALLEES && callees[rank] != frame)
        rank++;
    move_to_front(callees, rank, frame);
    return rank < RECENT_CALLEES ? rank
                                 : RECENT_CALLEES + encode_id(&prediction->newest_frame, frame);
}

static bool decode_callees(struct prediction *prediction, struct column_values run,
                           uint64_t frame_limit, struct error *error)
{
    array_reserve(&prediction->stacks, prediction->stacks.count + run.count);
    for (size_t i = 0; i < run.count; i++)
        __builtin_prefetch(&prediction->stacks.items[prediction->stacks.count + i - run.keys[i]]);
    for (size_t i = 0; i < run.count; i++) {
        struct known_stack caller = caller_at(prediction, run.keys[i]);
        uint32_t *callees = item_at(&prediction->callees, caller.frame)->frames;
        uint64_t rank = run.values[i];
        uint64_t frame = rank < RECENT_CALLEES
                             ? callees[rank]
                             : decode_id(&prediction->newest_frame, rank - RECENT_CALLEES);
        if (frame >= frame_limit)
            return error_set(error, "a stack has an unknown frame");
        if (caller.depth >= MAX_STORED_DEPTH)
            return error_set(error, "a stack has more than %d frames", MAX_STORED_DEPTH);
        move_to_front(callees, MIN(rank, (uint64_t)RECENT_CALLEES), frame);
        run.values[i] = frame;
        prediction->stacks.items[prediction->stacks.count++] =
            (struct known_stack){frame, caller.depth + 1};
    }
    return true;
}

/* Most frames are the caller of the row that follows theirs. */
static ONLY_PREFETCHES void prefetch_callees(const struct prediction *prediction, uint64_t frame)
{
    uint32_t place =
        frame < prediction->callee_places.count ? prediction->callee_places.items[frame] : 0;
    if (place) {
        const uint32_t *callees = prediction->callees.items[place - 1].frames;
        __builtin_prefetch(callees);
        __builtin_prefetch(callees + RECENT_CALLEES - 1);
    }
}

void prediction_encode(struct prediction *prediction, struct column_values run)
{
    for (size_t i = 0; run.coding >= FIRST_PREDICTED_CODING && i < run.count; i++) {
        if (run.coding == CODING_CALLEE && i + LOOK_AHEAD < run.count)
            prefetch_callees(prediction, run.values[i + LOOK_AHEAD]);
        uint64_t *value = &run.values[i];
        if (run.coding == CODING_FUNCTION)
            *value = encode_id(&prediction->newest_function, *value);
        else if (run.coding == CODING_BY_FUNCTION)
            *value = code_by_function(&prediction->columns[run.column], run.keys[i], *value, true);
        else
            *value = encode_callee(prediction, run.keys[i], *value);
    }
}

bool prediction_decode(struct prediction *prediction, struct column_values run,
                       uint64_t frame_limit, struct error *error)
{
    if (run.coding == CODING_CALLEE)
        return decode_callees(prediction, run, frame_limit, error);
    for (size_t i = 0; run.coding >= FIRST_PREDICTED_CODING && i < run.count; i++) {
        uint64_t *value = &run.values[i];
        if (run.coding == CODING_FUNCTION)
            *value = decode_id(&prediction->newest_function, *value);
        else
            *value = code_by_function(&prediction->columns[run.column], run.keys[i], *value, false);
    }
    return true;
}
