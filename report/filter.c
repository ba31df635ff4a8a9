#include "report/filter.h"

#include "common/text.h"

/* What the filters of one key say of something. Those of a stack's frames are or-ed. */
enum {
    IS_WANTED = 1,
    IS_REFUSED = 2,
};

bool pattern_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

static bool filter_matches(struct sieve *sieve, const struct filter *filter, struct subject subject)
{
    const struct group_key *key = &group_keys[filter->key];
    const enum field fields[] = {key->field, key->aliases[0], key->aliases[1]};
    for (size_t i = 0; i < COUNT_OF(fields) && fields[i]; i++) {
        struct cell cell = field_cell(&sieve->describer, fields[i], subject);
        struct cell_scratch scratch;
        if ((i == 0 || cell.type != CELL_EMPTY) &&
            pattern_matches(filter->pattern, cell_exact(cell, &scratch)))
            return true;
    }
    return false;
}

static uint8_t judge(struct sieve *sieve, enum key_id key, bool of_callers, struct subject subject)
{
    uint8_t verdict = 0;
    bool wants_any = true;
    array_for_each(filter, &sieve->query->filters) {
        if (filter->key != key || filter->matches_callers != of_callers)
            continue;
        wants_any &= filter->is_negated;
        if (filter_matches(sieve, filter, subject))
            verdict |= filter->is_negated ? IS_REFUSED : IS_WANTED;
    }
    return wants_any ? verdict | IS_WANTED : verdict;
}

static bool has_scope(const struct query *query, enum key_scope scope)
{
    array_for_each(filter, &query->filters)
        if (group_keys[filter->key].scope == scope)
            return true;
    return false;
}

/* By frame or by thread. */
static bool *judge_all(struct sieve *sieve, enum key_scope scope)
{
    size_t count = result_row_count(sieve->describer.result,
                                    scope == SCOPE_FRAME ? TABLE_FRAMES : TABLE_THREADS);
    bool *passes = memset(alloc_zeroed(count, sizeof(bool)), true, count);
    for (enum key_id key = 0; key < KEY_COUNT; key++) {
        if (group_keys[key].scope != scope || !query_filters_by(sieve->query, key))
            continue;
        for (uint32_t id = 0; id < count; id++)
            passes[id] &= judge(sieve, key, false, subject_in_scope(scope, id)) == IS_WANTED;
    }
    return passes;
}

static bool *judge_stacks(struct sieve *sieve)
{
    const struct result *result = sieve->describer.result;
    size_t frame_count = result_row_count(result, TABLE_FRAMES);
    AUTO_FREE bool *passes_as_leaf = judge_all(sieve, SCOPE_FRAME);
    AUTO_FREE uint8_t *of_frame = alloc_zeroed(frame_count, sizeof(uint8_t));
    enum key_id callers_key = KEY_FUNCTION;
    array_for_each(filter, &sieve->query->filters)
        if (filter->matches_callers)
            callers_key = filter->key;
    for (uint32_t id = 0; id < frame_count; id++)
        of_frame[id] = judge(sieve, callers_key, true, subject_in_scope(SCOPE_FRAME, id));

    size_t count = result_row_count(result, TABLE_STACKS);
    AUTO_FREE uint8_t *of_stack = alloc_zeroed(count, sizeof(uint8_t));
    bool *passes = alloc_zeroed(count, sizeof(bool));
    for (uint32_t id = 0; id < count; id++) {
        const struct stack_row *stack = result_stack(result, id);
        of_stack[id] = of_frame[stack->frame] | (stack->caller ? of_stack[stack->caller] : 0);
        passes[id] = passes_as_leaf[stack->frame] && of_stack[id] == IS_WANTED;
    }
    return passes;
}

void sieve_init(struct sieve *sieve, const struct result *result, const struct query *query)
{
    *sieve = (struct sieve){.query = query};
    describer_init(&sieve->describer, result);
    if (has_scope(query, SCOPE_THREAD))
        sieve->passes_thread = judge_all(sieve, SCOPE_THREAD);
    if (has_scope(query, SCOPE_FRAME))
        sieve->passes_stack = judge_stacks(sieve);
    for (enum key_id key = 0; key < KEY_COUNT; key++)
        if (group_keys[key].scope == SCOPE_SAMPLE && query_filters_by(query, key))
            sieve->sample_keys.keys[sieve->sample_keys.count++] = key;
}

void sieve_deinit(struct sieve *sieve)
{
    describer_deinit(&sieve->describer);
    free(sieve->passes_thread);
    free(sieve->passes_stack);
    map_deinit(&sieve->verdicts);
}

bool sieve_passes_traits(struct sieve *sieve, struct traits traits)
{
    static bool answers[] = {false, true}; /* a map holds pointers */
    struct subject subject = {.traits = traits};
    for (size_t i = 0; i < sieve->sample_keys.count; i++) {
        enum key_id key = sieve->sample_keys.keys[i];
        uint64_t slot =
            (uint64_t)key << 32 | group_key_identify(key, sieve->describer.result, subject);
        bool *passes = map_get(&sieve->verdicts, slot);
        if (!passes) {
            passes = &answers[judge(sieve, key, false, subject) == IS_WANTED];
            map_put(&sieve->verdicts, slot, passes);
        }
        if (!*passes)
            return false;
    }
    return true;
}
