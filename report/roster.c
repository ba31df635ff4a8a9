#include "report/roster.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/text.h"
#include "result/vocabulary.h"

#define NO_RANK UINT32_MAX

enum {
    MOST_RUNS_NAMED = 8,
    MOST_FAILURES_NAMED = 3,
};

static uint32_t parse_rank(const char *text)
{
    char *end = NULL;
    uint64_t number = isdigit((unsigned char)*text) ? strtoull(text, &end, 10) : 0;
    return end && !*end && number < NO_RANK ? number : NO_RANK;
}

static struct member *read_parts(const struct result *result, uint64_t *size)
{
    struct member *parts = alloc_zeroed(result->parts.count, sizeof(*parts));
    for (size_t i = 0; i < result->parts.count; i++)
        parts[i] = (struct member){NO_RANK, .end_us = result->parts.items[i].end_us,
                                   .is_closed = result->parts.items[i].closed};
    for (uint32_t id = 1; id < result_row_count(result, TABLE_FACTS); id++) {
        const struct fact_row *fact = RESULT_ROW(result, TABLE_FACTS, fact_row, id);
        const char *key = result_string(result, fact->key);
        const char *value = result_string(result, fact->value);
        if (fact->process)
            continue;
        if (text_equals(key, FACT_RANK))
            parts[fact->part].rank = parse_rank(value);
        else if (text_equals(key, FACT_HOST))
            parts[fact->part].host = value;
        else if (text_equals(key, FACT_TARGET_FAILURE))
            parts[fact->part].failure = value;
        else if (text_equals(key, FACT_RANK_COUNT) && parse_rank(value) != NO_RANK)
            *size = MAX(*size, parse_rank(value));
    }
    return parts;
}

static int lowest_rank_first(const void *left, const void *right)
{
    const struct member *a = *(const struct member *const *)left;
    const struct member *b = *(const struct member *const *)right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a, b);
}

struct roster roster_of(const struct result *result)
{
    struct roster roster = {.member_of_part = alloc_zeroed(result->parts.count, sizeof(uint32_t))};
    AUTO_FREE struct member *parts = read_parts(result, &roster.size);
    ARRAY(const struct member *) order = {0};
    for (size_t i = 0; i < result->parts.count; i++)
        if (parts[i].rank != NO_RANK)
            array_push(&order, &parts[i]);
    array_sort(&order, lowest_rank_first);

    /* In merged results, a rank has several parts. */
    array_for_each(entry, &order) {
        const struct member *part = *entry;
        if (entry == order.items || entry[-1]->rank != part->rank)
            array_push(&roster.members, *part);
        struct member *member = &roster.members.items[roster.members.count - 1];
        member->is_closed &= part->is_closed;
        member->failure = member->failure ? member->failure : part->failure;
        roster.member_of_part[part - parts] = roster.members.count;
        roster.size = MAX(roster.size, (uint64_t)part->rank + 1);
    }
    if (!order.count)
        roster.size = 0;
    array_deinit(&order);
    return roster;
}

void roster_deinit(struct roster *roster)
{
    array_deinit(&roster->members);
    free(roster->member_of_part);
}

struct rank_set {
    struct {
        uint64_t first;
        uint64_t end;
    } runs[MOST_RUNS_NAMED];
    size_t run_count;
    uint64_t count;
    uint64_t unnamed;
};

/* In rising order. */
static void add_ranks(struct rank_set *set, uint64_t first, uint64_t end)
{
    if (first == end)
        return;
    set->count += end - first;
    if (set->run_count && set->runs[set->run_count - 1].end == first) {
        set->runs[set->run_count - 1].end = end;
    } else if (set->run_count < MOST_RUNS_NAMED) {
        set->runs[set->run_count].first = first;
        set->runs[set->run_count++].end = end;
    } else {
        set->unnamed += end - first;
    }
}

static void describe_set(struct buffer *text, const struct rank_set *set, const char *fate)
{
    if (!set->count)
        return;
    buffer_printf(text, "%srank%s", text->size ? "; " : "", set->count > 1 ? "s" : "");
    for (size_t i = 0; i < set->run_count; i++) {
        buffer_printf(text, "%s %" PRIu64, i ? "," : "", set->runs[i].first);
        if (set->runs[i].end - set->runs[i].first > 1)
            buffer_printf(text, "-%" PRIu64, set->runs[i].end - 1);
    }
    if (set->unnamed)
        buffer_printf(text, " and %" PRIu64 " more", set->unnamed);
    bool needs_plural = set->count > 1 && text_starts_with(fate, "was ");
    buffer_printf(text, " %s%s", needs_plural ? "were" : "", fate + needs_plural * strlen("was"));
}

/* The earliest comes first: a launcher ends the other ranks because of it. */
static void describe_failures(struct buffer *text, const struct roster *roster)
{
    const struct member *members = roster->members.items;
    AUTO_FREE bool *is_told = alloc_zeroed(roster->members.count, sizeof(bool));
    for (int round = 0; round <= MOST_FAILURES_NAMED; round++) {
        const struct member *first = NULL;
        array_for_each(member, &roster->members)
            if (member->failure && !is_told[member - members] &&
                (!first || member->end_us < first->end_us))
                first = member;
        if (!first)
            return;
        bool takes_rest = round == MOST_FAILURES_NAMED;
        struct rank_set set = {0};
        array_for_each(member, &roster->members) {
            if (!member->failure || is_told[member - members] ||
                !(takes_rest || text_equals(member->failure, first->failure)))
                continue;
            is_told[member - members] = true;
            add_ranks(&set, member->rank, member->rank + 1);
        }
        describe_set(text, &set, takes_rest ? "failed otherwise" : first->failure);
    }
}

char *roster_describe_losses(const struct roster *roster)
{
    struct rank_set unclosed = {0}, absent = {0};
    uint64_t next = 0;
    array_for_each(member, &roster->members) {
        add_ranks(&absent, next, member->rank);
        next = member->rank + 1;
        if (!member->is_closed)
            add_ranks(&unclosed, member->rank, next);
    }
    add_ranks(&absent, next, roster->size);

    CLEANUP(buffer_deinit) struct buffer text = {0};
    describe_failures(&text, roster);
    describe_set(&text, &unclosed, "was not closed (killed, or still running)");
    describe_set(&text, &absent, "left no data");
    return text.size ? string_copy(buffer_text(&text)) : NULL;
}
