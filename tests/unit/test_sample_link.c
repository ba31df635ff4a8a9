/* The collector's end of the sample memory, against a writer that is slow, or writes nonsense. */
#include <fcntl.h>
#include <sys/mman.h>

#include "collector/software/sample_link.h"
#include "common/cleanup.h"
#include "tests/unit/unit.h"

struct tally {
    size_t count;
    uint64_t last_weight;
    const struct sample_memory *shared;
};

static struct sample_link *create_link(int seals, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("samples", MFD_ALLOW_SEALING);
    uint32_t version = SAMPLE_WIRE_VERSION;
    assert_int_equal(ftruncate(fd, (off_t)size), 0);
    assert_int_equal(write(fd, &version, sizeof(version)), sizeof(version));
    assert_int_equal(fcntl(fd, F_ADD_SEALS, seals), 0);
    struct sample_link *link = sample_link_create(fd);
    if (link)
        link->shared->cursor = SAMPLE_ROUND;
    return link;
}

static struct sample_record *reserve(struct sample_memory *shared, uint64_t weight, uint64_t *stamp)
{
    *stamp = atomic_fetch_add(&shared->cursor, 2 * sizeof(struct sample_record));
    struct sample_record *record =
        (void *)(shared->halves[*stamp / SAMPLE_ROUND % 2] + *stamp % SAMPLE_ROUND);
    *record = (struct sample_record){.size = 2 * sizeof(*record), .weight = weight};
    return record;
}

static void tally_record(void *context, const struct sample_record *record, const char *name,
                         const uint8_t *data)
{
    struct tally *tally = context;
    assert_true(strlen(name) <= record->name_size);
    assert_true(data >= tally->shared->halves[0] &&
                data + record->data_size <= (const uint8_t *)(tally->shared + 1));
    tally->count++;
    tally->last_weight = record->weight;
}

TEST(memory_that_could_shrink_or_is_too_small_is_refused)
{
    assert_null(create_link(F_SEAL_GROW, sizeof(struct sample_memory)));
    assert_null(create_link(F_SEAL_SHRINK, sizeof(struct sample_memory) / 2));
}

TEST(records_wait_in_order_for_one_that_is_not_whole)
{
    struct sample_link *link = create_link(F_SEAL_SHRINK, sizeof(struct sample_memory));
    struct tally tally = {.shared = link->shared};
    uint64_t slow_stamp, stamp;
    struct sample_record *slow = reserve(link->shared, 1, &slow_stamp);
    for (uint64_t weight = 2; weight <= 4; weight++) {
        struct sample_record *record = reserve(link->shared, weight, &stamp);
        record->stamp = stamp;
        sample_link_drain(link, tally_record, &tally);
    }
    assert_int_equal(tally.count, 0);
    slow->stamp = slow_stamp;
    sample_link_drain(link, tally_record, &tally);
    assert_int_equal(tally.count, 4);
    assert_int_equal(tally.last_weight, 4);
    assert_false(sample_link_has_records(link));
    sample_link_destroy(link);
}

TEST(no_sizes_lead_outside_the_memory)
{
    struct sample_link *link = create_link(F_SEAL_SHRINK, sizeof(struct sample_memory));
    struct tally tally = {.shared = link->shared};
    for (uint64_t seed = 1; seed <= 5000; seed++) {
        uint64_t stamp, bits = hash_word(hash_word(seed));
        struct sample_record *record = reserve(link->shared, seed, &stamp);
        uint32_t *sizes[] = {&record->size, &record->name_size, &record->data_size};
        *sizes[seed % COUNT_OF(sizes)] = (uint32_t)bits >> (bits >> 59);
        record->stamp = stamp;
        sample_link_drain(link, tally_record, &tally);
    }
    assert_in_range(tally.count, 1, 4000);
    link->shared->cursor = UINT64_MAX;
    sample_link_drain(link, tally_record, &tally);
    assert_true(link->end - link->next <= SAMPLE_HALF_SIZE);
    sample_link_destroy(link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_that_could_shrink_or_is_too_small_is_refused),
        cmocka_unit_test(records_wait_in_order_for_one_that_is_not_whole),
        cmocka_unit_test(no_sizes_lead_outside_the_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
