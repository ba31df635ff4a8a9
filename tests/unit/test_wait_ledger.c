#include "collector/waits/ledger.h"
#include "common/clock.h"
#include "tests/unit/unit.h"

#define GAP_NS (5 * NS_PER_MS)

/* By wait kind, with WAIT_NONE for time that has no stack. */
struct shares {
    uint64_t time_ns[WAIT_KIND_COUNT];
    uint64_t count[WAIT_KIND_COUNT];
};

static void add_share(void *context, const struct sighting *sighting, uint64_t time_ns,
                      uint64_t count)
{
    struct shares *shares = context;
    shares->time_ns[sighting ? sighting->kind : WAIT_NONE] += time_ns;
    shares->count[sighting ? sighting->kind : WAIT_NONE] += count;
}

static struct shares settle(struct wait_ledger *ledger)
{
    struct shares shares = {0};
    wait_ledger_settle(ledger, add_share, &shares);
    return shares;
}

static void witness(struct wait_ledger *ledger, struct sighting fields, uint64_t length_ns)
{
    struct sighting *sighting = sighting_create(fields);
    wait_ledger_add_witness(ledger, sighting, length_ns, GAP_NS);
    sighting_release(sighting);
}

TEST(waits_of_two_lengths_get_their_true_time)
{
    const uint64_t lengths_ns[] = {[WAIT_LOCK] = 2100 * NS_PER_US, [WAIT_SLEEP] = 4500 * NS_PER_US};
    const uint64_t rounds = 20000;
    uint64_t seed = 1, seen_ns[WAIT_KIND_COUNT] = {0}, seen[WAIT_KIND_COUNT] = {0};
    struct wait_ledger ledger = {0};
    for (uint64_t i = 0; i < 2 * rounds; i++) {
        enum wait_kind kind = i % 2 ? WAIT_LOCK : WAIT_SLEEP;
        if (random_below(&seed, GAP_NS) >= lengths_ns[kind]) {
            wait_ledger_add_unseen(&ledger, lengths_ns[kind], lengths_ns[kind], 1);
            continue;
        }
        witness(&ledger, (struct sighting){.kind = kind}, lengths_ns[kind]);
        seen_ns[kind] += lengths_ns[kind];
        seen[kind]++;
    }
    struct shares shares = settle(&ledger);
    assert_int_equal(shares.time_ns[WAIT_NONE], 0);
    for (enum wait_kind kind = WAIT_LOCK; kind <= WAIT_SLEEP; kind++) {
        uint64_t true_ns = rounds * lengths_ns[kind];
        assert_in_range(shares.time_ns[kind] + seen_ns[kind], true_ns / 100 * 97,
                        true_ns / 100 * 103);
        assert_in_range(shares.count[kind] + seen[kind], rounds / 100 * 97, rounds / 100 * 103);
    }
}

TEST(a_long_wait_does_not_speak_for_short_ones)
{
    struct wait_ledger ledger = {0};
    witness(&ledger, (struct sighting){.kind = WAIT_SLEEP}, 2 * NS_PER_MS);
    wait_ledger_add_unseen(&ledger, 10 * NS_PER_US, NS_PER_MS, 100);
    struct shares shares = settle(&ledger);
    assert_int_equal(shares.time_ns[WAIT_SLEEP], 0);
    assert_int_equal(shares.time_ns[WAIT_NONE], NS_PER_MS);
    assert_int_equal(shares.count[WAIT_NONE], 100);
}

TEST(a_wait_that_could_not_be_missed_speaks_for_no_other)
{
    struct wait_ledger ledger = {0};
    witness(&ledger, (struct sighting){.kind = WAIT_SLEEP}, 30 * NS_PER_MS);
    wait_ledger_add_unseen(&ledger, 20 * NS_PER_MS, 20 * NS_PER_MS, 1);
    assert_int_equal(settle(&ledger).time_ns[WAIT_NONE], 20 * NS_PER_MS);
}

TEST(one_witness_is_not_stretched_over_a_second)
{
    struct wait_ledger ledger = {0};
    witness(&ledger, (struct sighting){.kind = WAIT_IO}, 0);
    wait_ledger_add_unseen(&ledger, 0, NS_PER_S, 0);
    struct shares shares = settle(&ledger);
    assert_in_range(shares.time_ns[WAIT_IO], GAP_NS, 5 * GAP_NS);
    assert_int_equal(shares.time_ns[WAIT_IO] + shares.time_ns[WAIT_NONE], NS_PER_S);
}

TEST(late_witnesses_take_only_what_failed_looks_leave)
{
    struct wait_ledger ledger = {0};
    witness(&ledger, (struct sighting){.kind = WAIT_IO}, 0);
    wait_ledger_add_witness(&ledger, NULL, 0, 2 * GAP_NS);
    witness(&ledger, (struct sighting){.kind = WAIT_LOCK, .is_late = true}, 0);
    wait_ledger_add_unseen(&ledger, 0, 3 * GAP_NS, 0);
    struct shares shares = settle(&ledger);
    assert_int_equal(shares.time_ns[WAIT_IO], GAP_NS);
    assert_int_equal(shares.time_ns[WAIT_LOCK], 2 * GAP_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_of_two_lengths_get_their_true_time),
        cmocka_unit_test(a_long_wait_does_not_speak_for_short_ones),
        cmocka_unit_test(a_wait_that_could_not_be_missed_speaks_for_no_other),
        cmocka_unit_test(one_witness_is_not_stretched_over_a_second),
        cmocka_unit_test(late_witnesses_take_only_what_failed_looks_leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
