#include "collector/waits/ledger.h"

#include <math.h>

#include "common/clock.h"

#define SHORTEST_CLASS_NS (32 * NS_PER_US)

enum {
    CLASS_RATIO = 4,
    MAX_STRETCH = 4,
};

static struct length_class *class_of(struct wait_ledger *ledger, uint64_t length_ns)
{
    size_t index = 0;
    for (uint64_t limit_ns = SHORTEST_CLASS_NS; length_ns >= limit_ns && index + 1 < LENGTH_CLASSES;
         limit_ns *= CLASS_RATIO)
        index++;
    return &ledger->classes[index];
}

void wait_ledger_deinit(struct wait_ledger *ledger)
{
    for (struct length_class *bin = ledger->classes; bin < ledger->classes + LENGTH_CLASSES;
         bin++) {
        array_for_each(witness, &bin->witnesses)
            sighting_release(witness->sighting);
        array_deinit(&bin->witnesses);
    }
    *ledger = (struct wait_ledger){0};
}

void wait_ledger_add_unseen(struct wait_ledger *ledger, uint64_t length_ns, uint64_t time_ns,
                            uint64_t count)
{
    struct length_class *bin = class_of(ledger, length_ns);
    bin->unseen_ns += time_ns;
    bin->unseen_count += count;
}

static struct witness *find_witness(struct length_class *bin, struct sighting *sighting)
{
    array_for_each(witness, &bin->witnesses)
        if (witness->sighting && sighting ? witness->sighting->hash == sighting->hash
                                          : witness->sighting == sighting)
            return witness;
    array_push(&bin->witnesses, (struct witness){.sighting = sighting_hold(sighting)});
    return &bin->witnesses.items[bin->witnesses.count - 1];
}

void wait_ledger_add_witness(struct wait_ledger *ledger, struct sighting *sighting,
                             uint64_t length_ns, uint64_t time_ns)
{
    /* A wait that was sure to be seen speaks for no other. */
    if (time_ns <= length_ns)
        return;
    struct witness *witness = find_witness(class_of(ledger, length_ns), sighting);
    double others_ns = (double)(time_ns - length_ns);
    witness->time_ns += others_ns;
    witness->count += length_ns ? others_ns / (double)length_ns : 0;
}

/* Takes a part of what is left, so that rounding loses nothing. */
static uint64_t take_share(uint64_t *left, double *weight_left, double weight)
{
    uint64_t share =
        weight < *weight_left ? (uint64_t)llround((double)*left * weight / *weight_left) : *left;
    *left -= share;
    *weight_left -= weight;
    return share;
}

static bool is_late(const struct witness *witness)
{
    return witness->sighting && witness->sighting->is_late;
}

struct sighting *wait_ledger_witness_at(struct wait_ledger *ledger, uint64_t length_ns,
                                        uint64_t place)
{
    struct sighting *found = NULL;
    array_for_each(witness, &class_of(ledger, length_ns)->witnesses) {
        if (!witness->sighting || is_late(witness) || witness->sighting->place != place)
            continue;
        if (found)
            return NULL;
        found = witness->sighting;
    }
    return found;
}

/* Among the late witnesses, or the others. Leaves in the class what they cannot take. */
static void share_out(struct length_class *bin, bool among_late, share_visitor *visit,
                      void *context)
{
    double time_weight = 0, count_weight = 0;
    array_for_each(witness, &bin->witnesses) {
        if (is_late(witness) != among_late)
            continue;
        time_weight += witness->time_ns;
        count_weight += witness->count;
    }
    uint64_t time_ns = MIN(bin->unseen_ns, (uint64_t)(MAX_STRETCH * time_weight));
    if (!time_ns)
        return;
    uint64_t count = (uint64_t)((__uint128_t)bin->unseen_count * time_ns / bin->unseen_ns);
    array_for_each(witness, &bin->witnesses) {
        if (is_late(witness) != among_late)
            continue;
        uint64_t share_ns = take_share(&time_ns, &time_weight, witness->time_ns);
        uint64_t share_count = take_share(&count, &count_weight, witness->count);
        if (!witness->sighting || !share_ns)
            continue;
        bin->unseen_ns -= share_ns;
        bin->unseen_count -= share_count;
        visit(context, witness->sighting, share_ns, share_count);
    }
}

void wait_ledger_settle(struct wait_ledger *ledger, share_visitor *visit, void *context)
{
    uint64_t left_ns = 0, left_count = 0;
    for (struct length_class *bin = ledger->classes; bin < ledger->classes + LENGTH_CLASSES;
         bin++) {
        share_out(bin, false, visit, context);
        share_out(bin, true, visit, context);
        left_ns += bin->unseen_ns;
        left_count += bin->unseen_count;
    }
    if (left_ns)
        visit(context, NULL, left_ns, left_count);
    wait_ledger_deinit(ledger);
}
