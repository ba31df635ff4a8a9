#include "report/profile.h"

#include <pthread.h>
#include <stddef.h>

#include "common/text.h"
#include "result/vocabulary.h"

enum {
    FLAG_COMBINATIONS = 1 << SAMPLE_FLAG_COUNT,
    FEWEST_STACKS_FOR_THREAD = 1 << 16,
    SUM_ORIGIN_BITS = 16,
};

/* Every sample adds to one of these at random, so they are small. What does not fit is hashed. */
struct stack_sum {
    uint64_t origin : SUM_ORIGIN_BITS;
    uint64_t weight : 64 - SUM_ORIGIN_BITS;
};

struct stack_details {
    uint64_t count;
    double variance;
};

struct tally {
    struct profile *profile;
    const struct selection *selection;
    unsigned sample_keys;       /* the KEY_BITs of the traits to keep */
    uint32_t *origin_of_thread; /* without traits */
    /* Most stacks occur in one origin, which gets by without hashing. */
    struct stack_sum *first_of_stack;
    struct stack_details *details_of_stack; /* go with those; NULL until a sample has any */
    struct row_table others;                /* of stack_weight */
};

static uint32_t *choose_origins(struct profile *profile, const struct grouping *grouping)
{
    const struct result *result = profile->result;
    struct partition threads = grouping_partition(grouping, result, SCOPE_THREAD);
    AUTO_FREE uint32_t *last_of_group = alloc_zeroed(threads.group_count, sizeof(uint32_t));
    size_t count = result_row_count(result, TABLE_THREADS);
    for (uint32_t thread = 0; thread < count; thread++)
        last_of_group[threads.group_of[thread]] = thread;
    for (uint32_t thread = 0; thread < count; thread++) {
        struct origin origin = {.thread = last_of_group[threads.group_of[thread]]};
        threads.group_of[thread] = row_table_intern(&profile->origins, &origin);
    }
    return threads.group_of;
}

static unsigned choose_sample_keys(const struct grouping *grouping)
{
    unsigned keys = 0;
    for (size_t i = 0; i < grouping->count; i++)
        if (group_keys[grouping->keys[i]].scope == SCOPE_SAMPLE)
            keys |= KEY_BIT(grouping->keys[i]);
    return keys;
}

static uint32_t origin_of_sample(struct tally *tally, const struct sample_row *sample)
{
    uint32_t id = tally->origin_of_thread[sample->thread];
    unsigned use = selected_use(tally->selection, sample);
    if (!tally->sample_keys && !use)
        return id;
    struct origin origin = {profile_origin(tally->profile, id).thread,
                            traits_of_sample(sample, tally->sample_keys), use};
    return row_table_intern(&tally->profile->origins, &origin);
}

static uint32_t samples_taken(const struct profile *profile, const struct sample_row *sample)
{
    return profile->metric.counts_samples ? MAX(sample->count, 1U) : 1;
}

static struct stack_details details_of(const struct tally *tally, const struct sample_row *sample)
{
    double weight = tally->selection->query->sums_variances ? (double)sample->weight : 0;
    return (struct stack_details){sample->count,
                                  weight * weight / samples_taken(tally->profile, sample)};
}

static void add_details(struct tally *tally, const struct sample_row *sample)
{
    if (!tally->details_of_stack)
        tally->details_of_stack = alloc_zeroed(
            result_row_count(tally->profile->result, TABLE_STACKS), sizeof(struct stack_details));
    struct stack_details more = details_of(tally, sample);
    tally->details_of_stack[sample->stack].count += more.count;
    tally->details_of_stack[sample->stack].variance += more.variance;
}

static void add_by_hashing(struct tally *tally, const struct sample_row *sample, uint32_t origin)
{
    uint32_t id = row_table_intern(&tally->others,
                                   &(struct stack_weight){origin, sample->stack, .weight = 0});
    struct stack_weight *sum = row_table_at(&tally->others, id);
    struct stack_details more = details_of(tally, sample);
    sum->weight += sample->weight;
    sum->count += more.count;
    sum->variance += more.variance;
}

/* Also has the sums of their stacks fetched meanwhile. */
static void count_samples(struct tally *tally, const struct sample_row *samples, size_t count)
{
    struct profile *profile = tally->profile;
    uint64_t sample_count = 0, total = 0;
    uint32_t counts = 0;
    for (const struct sample_row *sample = samples; sample < samples + count; sample++) {
        __builtin_prefetch(&tally->first_of_stack[sample->stack]);
        uint32_t taken = samples_taken(profile, sample), flags = sample->flags % FLAG_COMBINATIONS;
        sample_count += taken;
        total += sample->weight;
        counts |= sample->count;
        if (flags) {
            profile->samples_by_flags[flags] += taken;
            profile->flags_seen |= flags;
        }
    }
    profile->sample_count += sample_count;
    profile->total += total;
    profile->has_counts |= counts > 0;
}

static void tally_samples(void *context, const struct sample_row *samples, size_t count)
{
    struct tally *tally = context;
    count_samples(tally, samples, count);
    bool has_details = tally->profile->has_counts || tally->selection->query->sums_variances;
    for (const struct sample_row *sample = samples; sample < samples + count; sample++) {
        if (!sample->weight)
            continue;
        uint32_t origin = origin_of_sample(tally, sample);
        struct stack_sum *sum = &tally->first_of_stack[sample->stack];
        uint64_t weight = sum->weight, room = (UINT64_MAX >> SUM_ORIGIN_BITS) - weight;
        if ((sum->origin != origin && weight) || origin >> SUM_ORIGIN_BITS ||
            sample->weight > room) {
            add_by_hashing(tally, sample, origin);
            continue;
        }
        *sum = (struct stack_sum){origin, weight + sample->weight};
        if (has_details)
            add_details(tally, sample);
    }
}

/* A counting sort by origin. */
static void keep_weights(const struct tally *tally, size_t stack_count)
{
    struct profile *profile = tally->profile;
    const struct stack_sum *first = tally->first_of_stack;
    const struct stack_weight *others = tally->others.rows;
    AUTO_FREE size_t *next = alloc_zeroed(profile->origins.count + 1, sizeof(size_t));
    AUTO_FREE uint32_t *sampled = alloc_resize(NULL, stack_count, sizeof(uint32_t));
    size_t sampled_count = 0;
    for (uint32_t stack = 0; stack < stack_count; stack++) {
        sampled[sampled_count] = stack;
        sampled_count += first[stack].weight > 0;
    }
    for (size_t i = 0; i < sampled_count; i++)
        next[first[sampled[i]].origin + 1]++;
    for (size_t id = 0; id < tally->others.count; id++)
        next[others[id].origin + 1] += others[id].weight > 0;
    for (size_t origin = 0; origin < profile->origins.count; origin++)
        next[origin + 1] += next[origin];

    profile->weights.count = next[profile->origins.count];
    array_reserve(&profile->weights, profile->weights.count);
    for (size_t i = 0; i < sampled_count; i++) {
        uint32_t stack = sampled[i];
        struct stack_details details =
            tally->details_of_stack ? tally->details_of_stack[stack] : (struct stack_details){0};
        profile->weights.items[next[first[stack].origin]++] = (struct stack_weight){
            first[stack].origin, stack, first[stack].weight, details.count, details.variance};
    }
    for (size_t id = 0; id < tally->others.count; id++)
        if (others[id].weight)
            profile->weights.items[next[others[id].origin]++] = others[id];
    for (size_t origin = 0, i = 0; origin < profile->origins.count; origin++) {
        uint64_t sum = 0;
        for (; i < next[origin]; i++)
            sum += profile->weights.items[i].weight;
        profile->by_use[cpu_use_kind(profile_origin(profile, origin).use)] += sum;
    }
}

struct preparation {
    struct profile *profile;
    const struct grouping *grouping;
};

static void *prepare_ranking(void *argument)
{
    const struct preparation *work = argument;
    work->profile->outermost = outermost_find(work->profile->result, work->grouping);
    work->profile->outermost_keys = grouping_bits(work->grouping);
    return NULL;
}

bool stacks_were_collected(const struct result *result)
{
    const char *stacks = result_fact(result, 0, FACT_STACKS);
    return !stacks || !text_equals(stacks, "false");
}

bool profile_init(struct profile *profile, const struct result *result, const struct query *query,
                  struct error *error)
{
    *profile = (struct profile){
        .result = result,
        .samples_by_flags = alloc_zeroed(FLAG_COMBINATIONS, sizeof(uint64_t)),
        .has_stacks = stacks_were_collected(result),
    };
    row_table_init(&profile->origins, sizeof(struct origin), sizeof(struct origin));
    CLEANUP(selection_deinit) struct selection selection;
    if (!selection_init(&selection, result, query, error))
        return false;
    profile->metric = selection.metric;

    /* Only now do the tables stand still: the selection's modes add to them. */
    size_t stack_count = result_row_count(result, TABLE_STACKS);
    pthread_t preparer;
    struct preparation preparation = {profile, &query->grouping};
    bool is_preparing = query->will_be_ranked && stack_count >= FEWEST_STACKS_FOR_THREAD &&
                        pthread_create(&preparer, NULL, prepare_ranking, &preparation) == 0;
    struct tally tally = {
        .profile = profile,
        .selection = &selection,
        .sample_keys = choose_sample_keys(&query->grouping),
        .origin_of_thread = choose_origins(profile, &query->grouping),
        .first_of_stack = alloc_zeroed(stack_count, sizeof(struct stack_sum)),
    };
    row_table_init(&tally.others, sizeof(struct stack_weight),
                   offsetof(struct stack_weight, weight));

    bool is_read = selection_scan(&selection, tally_samples, &tally, error);
    profile->hid_idle_waits = selection.hid_idle_waits;
    keep_weights(&tally, stack_count);
    free(tally.origin_of_thread);
    free(tally.first_of_stack);
    free(tally.details_of_stack);
    row_table_deinit(&tally.others);
    if (is_preparing)
        pthread_join(preparer, NULL);
    return is_read;
}

void profile_deinit(struct profile *profile)
{
    row_table_deinit(&profile->origins);
    array_deinit(&profile->weights);
    free(profile->samples_by_flags);
    outermost_deinit(&profile->outermost);
}

uint64_t profile_count_flagged(const struct profile *profile, uint32_t bits)
{
    uint64_t count = 0;
    for (uint32_t flags = profile->flags_seen; flags; flags = (flags - 1) & profile->flags_seen)
        if (flags & bits)
            count += profile->samples_by_flags[flags];
    return count;
}

struct stack_walk stack_walk_start(const struct profile *profile)
{
    size_t stack_count = result_row_count(profile->result, TABLE_STACKS);
    struct stack_walk walk = {
        .profile = profile,
        .visit_of_stack = alloc_zeroed(stack_count, sizeof(uint32_t)),
    };
    array_reserve(&walk.visits, stack_count + 1);
    return walk;
}

/* Adds the stack and those of its callers that are new. Stack 0 counts as one unknown frame. */
static struct visit *visit_stack(struct stack_walk *walk, uint32_t leaf)
{
    const struct result *result = walk->profile->result;
    size_t added = 0;
    uint32_t known = leaf;
    while (!walk->visit_of_stack[known]) {
        added++;
        known = result_stack(result, known)->caller;
        if (!known)
            break;
    }
    uint32_t first = walk->visits.count, base = known ? walk->visit_of_stack[known] : 0;
    walk->visits.count += added;
    for (uint32_t index = first + added, stack = leaf; index-- > first;) {
        walk->visits.items[index] =
            (struct visit){.stack = stack, .caller = index > first ? index - 1 : base};
        walk->visit_of_stack[stack] = index;
        stack = result_stack(result, stack)->caller;
    }
    return &walk->visits.items[walk->visit_of_stack[leaf]];
}

bool stack_walk_next(struct stack_walk *walk)
{
    const struct stack_weight *weights = walk->profile->weights.items;
    size_t count = walk->profile->weights.count;
    if (walk->next_weight == count)
        return false;

    array_for_each(visit, &walk->visits)
        walk->visit_of_stack[visit->stack] = 0;
    walk->visits.count = 0;
    array_push(&walk->visits, (struct visit){0});

    uint32_t origin = weights[walk->next_weight].origin;
    walk->origin = profile_origin(walk->profile, origin);
    while (walk->next_weight < count && weights[walk->next_weight].origin == origin) {
        const struct stack_weight *weight = &weights[walk->next_weight++];
        struct visit *visit = visit_stack(walk, weight->stack);
        visit->self += weight->weight;
        visit->count += weight->count;
    }
    for (size_t i = walk->visits.count - 1; i > 0; i--) {
        struct visit *visit = &walk->visits.items[i];
        visit->total += visit->self;
        walk->visits.items[visit->caller].total += visit->total;
    }
    return true;
}

void stack_walk_deinit(struct stack_walk *walk)
{
    array_deinit(&walk->visits);
    free(walk->visit_of_stack);
}

void frame_vote_cast(struct frame_vote *vote, const struct result *result, uint32_t frame,
                     uint64_t weight)
{
    const struct frame_row *a = result_frame(result, vote->frame), *b = result_frame(result, frame);
    if (vote->lead && a->function == b->function && a->module == b->module)
        vote->lead += weight;
    else if (weight <= vote->lead)
        vote->lead -= weight;
    else
        *vote = (struct frame_vote){.lead = weight - vote->lead, .frame = frame};
}
