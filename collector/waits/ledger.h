/*
 * Shares out the time of one thread's waits that were not seen, among the stacks of those that
 * were.
 *
 * A look every few milliseconds sees a short wait with a chance that grows with its length, so a
 * seen one is a witness for a known amount of unseen time. The unseen total is known too, and the
 * witnesses are scaled to it. Waits of very different lengths do not speak for each other, and no
 * witness is stretched far: what is left over has no stack. Late sightings tell less, so they speak
 * only where the others are too few.
 */
#pragma once

#include "collector/waits/sighting.h"

enum {
    LENGTH_CLASSES = 8
};

/* All zeroes is empty. */
struct wait_ledger {
    struct length_class {
        uint64_t unseen_ns;
        uint64_t unseen_count;
        ARRAY(struct witness {
            struct sighting *sighting;
            double time_ns; /* of the unseen waits that it stands for */
            double count;
        }) witnesses;
    } classes[LENGTH_CLASSES];
};

void wait_ledger_deinit(struct wait_ledger *ledger);

/* Where lengths are not known, all is in the one class of length 0, and nothing is counted. */
void wait_ledger_add_unseen(struct wait_ledger *ledger, uint64_t length_ns, uint64_t time_ns,
                            uint64_t count);
/* A seen wait stands for `time_ns`, its own length included. NULL is one whose stack was not had.
 */
void wait_ledger_add_witness(struct wait_ledger *ledger, struct sighting *sighting,
                             uint64_t length_ns, uint64_t time_ns);

/* The one witness that was seen at this place; NULL if there is none, or several differ. */
struct sighting *wait_ledger_witness_at(struct wait_ledger *ledger, uint64_t length_ns,
                                        uint64_t place);

/* The sighting is NULL for time that has no stack. */
typedef void share_visitor(void *context, const struct sighting *sighting, uint64_t time_ns,
                           uint64_t count);
/* Gives all the unseen time, and empties the ledger. */
void wait_ledger_settle(struct wait_ledger *ledger, share_visitor *visit, void *context);
