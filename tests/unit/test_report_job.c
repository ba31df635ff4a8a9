#include "report/cpu_use.h"
#include "report/roster.h"
#include "result/vocabulary.h"
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

#define APP "/app"
#define LIBC "/lib/libc.so.6"
#define LIBGOMP "/lib/libgomp.so.1"

/* Of a stack, from its root: the name and module of each frame. */
#define USE_OF(...) use_of((const char *const[]){__VA_ARGS__, NULL})

static unsigned use_of(const char *const *names)
{
    BUILDER builder = builder_start(NULL);
    builder_process(&builder, 1, "app");
    builder_thread(&builder, 1, "app", THREAD_APPLICATION);
    uint32_t frames[8];
    size_t depth = 0;
    for (; *names; names += 2)
        frames[depth++] = FRAME(&builder, names[0], .module = names[1]);
    builder_sample(&builder, 1, frames, depth);
    builder_finish(&builder, 1);
    AUTO_FREE uint8_t *uses = cpu_use_find(builder.result);
    return uses[depth];
}

TEST(a_runtime_passes_its_use_on_to_all_but_the_program)
{
    assert_int_equal(USE_OF("GOMP_parallel", LIBGOMP), USE_OVERHEAD);
    assert_int_equal(USE_OF("GOMP_parallel", LIBGOMP, "func@0x10", LIBGOMP), USE_SPIN);
    assert_int_equal(USE_OF("func@0x10", LIBGOMP, "syscall", LIBC), USE_SPIN);
    assert_int_equal(USE_OF("func@0x10", LIBGOMP, "memcpy", LIBC), USE_EFFECTIVE);
    assert_int_equal(USE_OF("GOMP_task", LIBGOMP, "func@0x10", LIBGOMP), USE_OVERHEAD);
    assert_int_equal(USE_OF("GOMP_task", LIBGOMP, "malloc", LIBC), USE_OVERHEAD);
    assert_int_equal(USE_OF("GOMP_barrier", LIBGOMP, "task", APP), USE_EFFECTIVE);
    assert_int_equal(USE_OF("gomp_thread_start", APP, "gomp_team_barrier_wait", APP), USE_SPIN);
    assert_int_equal(USE_OF("__GI___pthread_mutex_lock", LIBC), USE_SPIN);
    assert_int_equal(USE_OF("PMPI_Wait", APP, "poll_cq", "/lib/libucp.so"), USE_SPIN | USE_IN_MPI);
    assert_int_equal(USE_OF("mpi_init_", "/lib/libmpi_mpifh.so"), USE_OVERHEAD | USE_IN_MPI);
    assert_int_equal(USE_OF("mpi_helper", APP), USE_EFFECTIVE);
}

static void add_rank(struct result_builder *builder, unsigned rank, unsigned work_ms)
{
    AUTO_FREE char *number = string_format("%u", rank);
    result_writer_fact(builder->writer, 0, FACT_RANK, number);
    result_writer_fact(builder->writer, 0, FACT_HOST, rank % 2 ? "odd" : "even");
    builder_process(builder, 1, "app");
    builder_thread(builder, 1, "app", THREAD_APPLICATION);
    SAMPLE(builder, work_ms, FRAME(builder, "solve", .module = APP));
    SAMPLE(builder, 1000 - work_ms, FRAME(builder, "MPI_Barrier", .module = APP));
}

static void close_part(struct result_builder *builder, uint64_t end_us)
{
    struct error error;
    assert_true(result_writer_close(builder->writer, end_us, &error));
    builder_next_part(builder);
}

TEST(the_summary_lists_the_slowest_ranks_and_the_fastest)
{
    BUILDER builder = builder_start(NULL);
    for (unsigned rank = 0; rank < 19; rank++) {
        add_rank(&builder, rank, rank == 7 ? 900 : 500);
        close_part(&builder, US_PER_S);
    }
    add_rank(&builder, 19, 100);
    builder_finish(&builder, US_PER_S);
    const char *text = builder_print(&builder, &report_summary, (struct query){.limit = 2},
                                     &format_csv, (struct format_options){0});
    assert_contains(text, "job,ranks,Ranks,20,,,\r\njob,hosts,Hosts,2,,,\"even, odd\"");
    assert_contains(text, "job,inside-mpi,Inside MPI,10.000000,s,50.000000,");
    assert_contains(text, "job,imbalance,Imbalance,0.400000,s,44.444444,");
    assert_contains(text, "ranks,7,odd,0.900000,s,,solve\r\n"
                          "ranks,0,even,0.500000,s,,solve\r\n"
                          "ranks,19,odd,0.100000,s,,solve\r\n");
}

TEST(lost_ranks_are_named_in_bounded_text)
{
    BUILDER builder = builder_start(NULL);
    struct error error;
    for (unsigned rank = 0; rank < 3; rank++) {
        add_rank(&builder, rank, 1);
        result_writer_fact(builder.writer, 0, FACT_TARGET_FAILURE,
                           rank == 2 ? "exited with status 3" : "was killed by signal 15");
        close_part(&builder, 9 - rank);
    }
    for (unsigned rank = 4; rank < 24; rank += 2) {
        add_rank(&builder, rank, 1);
        assert_true(result_writer_flush(builder.writer, 1, &error));
        builder_next_part(&builder);
    }
    add_rank(&builder, 23, 1);
    result_writer_fact(builder.writer, 0, FACT_RANK_COUNT, "4000000000");
    builder_finish(&builder, 1);
    CLEANUP(roster_deinit) struct roster roster = roster_of(builder.result);
    AUTO_FREE char *losses = roster_describe_losses(&roster);
    assert_string_equal(losses, "rank 2 exited with status 3; ranks 0-1 were killed by signal 15; "
                                "ranks 4, 6, 8, 10, 12, 14, 16, 18 and 2 more were not closed "
                                "(killed, or still running); ranks 3, 5, 7, 9, 11, 13, 15, 17 and "
                                "3999999978 more left no data");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_runtime_passes_its_use_on_to_all_but_the_program),
        cmocka_unit_test(the_summary_lists_the_slowest_ranks_and_the_fastest),
        cmocka_unit_test(lost_ranks_are_named_in_bounded_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
