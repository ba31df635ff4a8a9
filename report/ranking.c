#include "report/ranking.h"

#include <stddef.h>

#include "report/frame_totals.h"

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

struct summing {
    const struct profile *profile;
    struct row_table *groups;
    struct partition frames;
    uint32_t *recent;      /* by frame group, the row used last: it saves nearly all hashing */
    struct group_sums key; /* of the origin at hand */
};

static struct group_sums *sums_of(struct summing *summing, uint32_t frame)
{
    uint32_t group = summing->frames.group_of[frame];
    struct group_sums *sums = row_table_at(summing->groups, summing->recent[group]);
    if (memcmp(sums, &summing->key, offsetof(struct group_sums, frame_group)) == 0)
        return sums;
    summing->key.frame_group = group;
    summing->recent[group] = row_table_intern(summing->groups, &summing->key);
    return row_table_at(summing->groups, summing->recent[group]);
}

/* The weights are all of one origin. */
static void add_origin(struct summing *summing, struct frame_totals *totals,
                       const struct stack_weight *weights, size_t count)
{
    const struct result *result = summing->profile->result;
    enum cpu_use use = cpu_use_kind(profile_origin(summing->profile, weights->origin).use);
    frame_totals_sum(totals, weights, count);
    array_for_each(frame, &totals->frames) {
        const struct frame_total *total = &totals->of_frame[*frame];
        struct group_sums *sums = sums_of(summing, *frame);
        sums->self += total->self;
        sums->by_use[use] += total->self;
        sums->count += total->count;
        sums->total += total->total;
        if (total->self)
            frame_vote_cast(&sums->as_leaf, result, *frame, total->self);
        else if (!sums->self)
            frame_vote_cast(&sums->as_caller, result, *frame, total->total);
    }
}

static void sum_groups(struct row_table *groups, const struct profile *profile,
                       const struct grouping *grouping)
{
    const struct result *result = profile->result;
    CLEANUP(outermost_deinit) struct outermost own = {0};
    bool is_prepared =
        profile->outermost.of_stack && profile->outermost_keys == grouping_bits(grouping);
    if (!is_prepared)
        own = outermost_find(result, grouping);
    const struct outermost *outermost = is_prepared ? &profile->outermost : &own;
    struct partition frames = outermost->frames;
    CLEANUP(partition_deinit)
    struct partition threads = grouping_partition(grouping, result, SCOPE_THREAD);
    AUTO_FREE uint32_t *recent = alloc_zeroed(frames.group_count, sizeof(uint32_t));
    struct summing summing = {profile, groups, frames, .recent = recent};
    CLEANUP(frame_totals_deinit) struct frame_totals totals;
    frame_totals_init(&totals, result, outermost->of_stack);

    const struct stack_weight *weights = profile->weights.items;
    for (size_t first = 0, end = 0; first < profile->weights.count; first = end) {
        while (end < profile->weights.count && weights[end].origin == weights[first].origin)
            end++;
        struct origin origin = profile_origin(profile, weights[first].origin);
        summing.key = (struct group_sums){threads.group_of[origin.thread] + 1,
                                          traits_keep(origin.traits, grouping_bits(grouping)),
                                          .thread = origin.thread};
        add_origin(&summing, &totals, weights + first, end - first);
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

static struct ranking rank_groups(const struct profile *profile, const struct grouping *grouping,
                                  struct describer *describer, uint64_t least_self)
{
    CLEANUP(row_table_deinit) struct row_table groups;
    row_table_init(&groups, sizeof(struct group_sums), offsetof(struct group_sums, thread));
    sum_groups(&groups, profile, grouping);

    const struct group_key *first_key = &group_keys[grouping->keys[0]];
    enum field name = first_key->label ? first_key->label : first_key->field;
    ARRAY(struct named_rank) named = {0};
    for (uint32_t id = 1; id < groups.count; id++) {
        const struct group_sums *sums = row_table_at(&groups, id);
        if (sums->self < least_self)
            continue;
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

struct ranking ranking_compute(const struct profile *profile, const struct grouping *grouping,
                               struct describer *describer)
{
    return rank_groups(profile, grouping, describer, 0);
}

static void cut(struct ranking *ranking, const struct query *query, uint64_t total)
{
    size_t count = 0, most = MIN(ranking->count, query->limit ? query->limit : SIZE_MAX);
    for (uint64_t sum = 0; count < most; count++) {
        if (query->cumulative_percent > 0 &&
            100.0L * sum >= (long double)query->cumulative_percent * total)
            break;
        sum += ranking->items[count].self;
    }
    ranking->count = count;
}

struct ranking ranking_compute_top(const struct profile *profile, const struct query *query,
                                   struct describer *describer)
{
    struct ranking ranking = rank_groups(profile, &query->grouping, describer, 1);
    cut(&ranking, query, profile->total);
    return ranking;
}

void ranking_deinit(struct ranking *ranking)
{
    array_deinit(ranking);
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
