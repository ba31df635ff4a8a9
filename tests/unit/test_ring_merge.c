#include "tests/unit/unit.h"

#include "collector/perf/ring_merge.h"

enum {
    MAX_RINGS = 70,
    RING_RECORDS = 16,
};

/* As the kernel lays out any record but a sample. */
struct record {
    struct perf_event_header header;
    uint64_t thread, time_ns, id;
};

struct cpu {
    struct perf_event_mmap_page control;
    struct record records[RING_RECORDS];
    struct perf_ring ring;
};

struct machine {
    struct cpu cpus[MAX_RINGS];
    size_t count;
    struct ring_merge merge;
};

static struct machine *machine_create(size_t count)
{
    struct machine *machine = NEW(struct machine);
    machine->count = count;
    for (struct cpu *cpu = machine->cpus; cpu < machine->cpus + count; cpu++)
        cpu->ring = (struct perf_ring){&cpu->control, (const uint8_t *)cpu->records,
                                       .size = sizeof(cpu->records)};
    return machine;
}

static void machine_destroy(struct machine *machine)
{
    ring_merge_deinit(&machine->merge);
    free(machine);
}

static void write_record(struct cpu *cpu, uint64_t time_ns)
{
    if (cpu->control.data_head - cpu->control.data_tail == sizeof(cpu->records))
        return;
    cpu->records[cpu->control.data_head / sizeof(struct record) % RING_RECORDS] =
        (struct record){{PERF_RECORD_SWITCH, .size = sizeof(struct record)}, .time_ns = time_ns};
    cpu->control.data_head += sizeof(struct record);
}

static void refresh(struct machine *machine)
{
    ring_merge_clear(&machine->merge);
    for (struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->count; cpu++) {
        perf_ring_refresh(&cpu->ring);
        ring_merge_add(&machine->merge, &cpu->ring, cpu);
    }
}

static struct cpu *scan_for_earliest(struct machine *machine, uint64_t *before_ns)
{
    struct cpu *earliest = NULL;
    for (struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->count; cpu++) {
        const struct record *record = perf_ring_at(&cpu->ring, 0);
        if (!perf_ring_is_empty(&cpu->ring) && record->time_ns < *before_ns)
            earliest = cpu, *before_ns = record->time_ns;
    }
    return earliest;
}

static size_t take_until(struct machine *machine, uint64_t until_ns)
{
    for (size_t taken = 0;; taken++) {
        uint64_t expected_ns = until_ns, time_ns = 0;
        struct cpu *expected = scan_for_earliest(machine, &expected_ns);
        assert_ptr_equal(ring_merge_next(&machine->merge, until_ns, &time_ns), expected);
        if (!expected)
            return taken;
        assert_int_equal(time_ns, expected_ns);
        perf_ring_advance(&expected->ring);
    }
}

TEST(later_records_wait_for_their_turn)
{
    struct machine *machine = machine_create(3);
    write_record(&machine->cpus[0], 20);
    write_record(&machine->cpus[2], 10);
    write_record(&machine->cpus[2], 30);
    assert_int_equal(take_until(machine, 0), 0);
    refresh(machine);
    assert_int_equal(take_until(machine, 20), 1);
    assert_int_equal(take_until(machine, 21), 1);
    refresh(machine);
    assert_int_equal(take_until(machine, UINT64_MAX), 1);
    assert_int_equal(take_until(machine, UINT64_MAX), 0);
    machine_destroy(machine);
}

/* Times are often equal, and in a ring they may even go back. */
TEST(any_number_of_rings_merge_as_a_scan_of_them_all_would)
{
    uint64_t seed = 1;
    for (size_t count = 1; count <= MAX_RINGS; count++) {
        struct machine *machine = machine_create(count);
        size_t taken = 0;
        for (uint64_t now_ns = 0; now_ns < 200; now_ns += 10) {
            for (size_t i = 0; i < 3 * count; i++) {
                struct cpu *cpu = &machine->cpus[random_below(&seed, count)];
                write_record(cpu, now_ns + random_below(&seed, 15));
            }
            refresh(machine);
            taken += take_until(machine, now_ns + 5);
            taken += take_until(machine, now_ns + 10);
        }
        assert_true(taken > RING_RECORDS * count);
        machine_destroy(machine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_records_wait_for_their_turn),
        cmocka_unit_test(any_number_of_rings_merge_as_a_scan_of_them_all_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
