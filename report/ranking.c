#include "report/ranking.h"

#include <stddef.h>

struct group_sums {
    uint32_t thread_group; /* plus 1, so that no group is the table's row 0 */
    struct traits traits;
    uint32_t frame_group;
    uint32_t thread;
    uint64_t self;
    uint64_t count;
    uint64_t total;
    uint64_t by_use[USE_COUNT];
    struct frame_vote as_leaf;
    struct frame_vote as_caller;
};

/*
 * Marks the stacks whose leaf is the first frame of its group, seen from the root. In depth-first
 * order a stack's callees follow it in one run, which covers all its repetitions.
 */
static bool *find_outermost(const struct result *result, const struct partition *frames)
{
    size_t count = result_row_count(result, TABLE_STACKS);
    const struct stack_row *stacks = result_stack(result, 0);

    AUTO_FREE uint32_t *descendants = alloc_zeroed(count, sizeof(uint32_t));
    for (size_t id = count - 1; id > 0; id--)
        descendants[stacks[id].caller] += descendants[id] + 1;

    AUTO_FREE uint32_t *last_used = alloc_zeroed(count, sizeof(uint32_t));
    AUTO_FREE uint32_t *order = alloc_zeroed(count, sizeof(uint32_t));
    for (uint32_t id = 1; id < count; id++) {
        uint32_t position = last_used[stacks[id].caller] + 1;
        last_used[stacks[id].caller] = position + descendants[id];
        last_used[id] = position;
        order[position] = id;
    }

    bool *is_outermost = alloc_zeroed(count, sizeof(bool));
    AUTO_FREE uint32_t *covered_until = alloc_zeroed(frames->group_count, sizeof(uint32_t));
    is_outermost[0] = true;
    for (uint32_t position = 1; position < count; position++) {
        uint32_t id = order[position], group = frames->group_of[stacks[id].frame];
        is_outermost[id] = position > covered_until[group];
        if (is_outermost[id])
            covered_until[group] = position + descendants[id];
    }
    return is_outermost;
}

static void sum_groups(struct row_table *groups, const struct profile *profile,
                       const struct grouping *grouping)
{
    const struct result *result = profile->result;
    CLEANUP(partition_deinit)
    struct partition frames = grouping_partition(grouping, result, SCOPE_FRAME);
    CLEANUP(partition_deinit)
    struct partition threads = grouping_partition(grouping, result, SCOPE_THREAD);
    AUTO_FREE bool *is_outermost = find_outermost(result, &frames);
    /* By frame group, the row used last: it saves nearly all hashing. */
    AUTO_FREE uint32_t *recent = alloc_zeroed(frames.group_count, sizeof(uint32_t));

    CLEANUP(stack_walk_deinit) struct stack_walk walk = stack_walk_start(profile);
    while (stack_walk_next(&walk)) {
        uint32_t thread_group = threads.group_of[walk.origin.thread] + 1;
        struct traits traits = traits_keep(walk.origin.traits, grouping_bits(grouping));
        for (size_t i = 1; i < walk.visits.count; i++) {
            const struct visit *visit = &walk.visits.items[i];
            uint32_t frame = result_stack(result, visit->stack)->frame;
            uint32_t group = frames.group_of[frame];
            struct group_sums *sums = row_table_at(groups, recent[group]);
            if (sums->thread_group != thread_group ||
                memcmp(&sums->traits, &traits, sizeof(traits)) != 0) {
                struct group_sums fresh = {thread_group, traits, group,
                                           .thread = walk.origin.thread};
                recent[group] = row_table_intern(groups, &fresh);
                sums = row_table_at(groups, recent[group]);
            }
            sums->self += visit->self;
            sums->by_use[cpu_use_kind(walk.origin.use)] += visit->self;
            sums->count += visit->count;
            if (visit->self)
                frame_vote_cast(&sums->as_leaf, result, frame, visit->self);
            if (is_outermost[visit->stack])
                sums->total += visit->total;
            if (!sums->self)
                frame_vote_cast(&sums->as_caller, result, frame, visit->total);
        }
    }
}

/* Names are looked up once, not in every comparison. */
struct named_rank {
    struct rank rank;
    struct cell name;
    uint32_t arrival;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct named_rank *a = left, *b = right;
    if (a->rank.self != b->rank.self)
        return COMPARE(b->rank.self, a->rank.self);
    if (a->rank.total != b->rank.total)
        return COMPARE(b->rank.total, a->rank.total);
    int order = cell_compare(a->name, b->name);
    return order ? order : COMPARE(a->arrival, b->arrival);
}

struct ranking ranking_compute(const struct profile *profile, const struct grouping *grouping,
                               struct describer *describer)
{
    CLEANUP(row_table_deinit) struct row_table groups;
    row_table_init(&groups, sizeof(struct group_sums), offsetof(struct group_sums, thread));
    sum_groups(&groups, profile, grouping);

    const struct group_key *first_key = &group_keys[grouping->keys[0]];
    enum field name = first_key->label ? first_key->label : first_key->field;
    ARRAY(struct named_rank) named = {0};
    for (uint32_t id = 1; id < groups.count; id++) {
        const struct group_sums *sums = row_table_at(&groups, id);
        struct subject subject = {
            .frame = sums->self ? sums->as_leaf.frame : sums->as_caller.frame,
            .thread = sums->thread,
            .traits = sums->traits,
        };
        struct rank rank = {subject, sums->self, sums->count, .total = sums->total};
        memcpy(rank.by_use, sums->by_use, sizeof(rank.by_use));
        array_push(&named, (struct named_rank){rank, field_cell(describer, name, subject), id});
    }
    array_sort(&named, compare_ranks);

    struct ranking ranking = {0};
    array_for_each(entry, &named)
        array_push(&ranking, entry->rank);
    array_deinit(&named);
    return ranking;
}

void ranking_deinit(struct ranking *ranking)
{
    array_deinit(ranking);
}

void ranking_cut(struct ranking *ranking, const struct query *query, uint64_t total)
{
    size_t count = 0, most = MIN(ranking->count, query->limit ? query->limit : SIZE_MAX);
    for (uint64_t sum = 0; count < most && ranking->items[count].self; count++) {
        if (query->cumulative_percent > 0 &&
            100.0L * sum >= (long double)query->cumulative_percent * total)
            break;
        sum += ranking->items[count].self;
    }
    ranking->count = count;
}

static int largest_total_first(const void *left, const void *right)
{
    const struct named_rank *a = left, *b = right;
    return a->rank.total != b->rank.total ? COMPARE(b->rank.total, a->rank.total)
                                          : COMPARE(a->arrival, b->arrival);
}

void ranking_order_by_total(struct ranking *ranking)
{
    AUTO_FREE struct named_rank *numbered = alloc_zeroed(ranking->count, sizeof(*numbered));
    for (uint32_t i = 0; i < ranking->count; i++)
        numbered[i] = (struct named_rank){ranking->items[i], .arrival = i};
    qsort(numbered, ranking->count, sizeof(*numbered), largest_total_first);
    for (size_t i = 0; i < ranking->count; i++)
        ranking->items[i] = numbered[i].rank;
}
