/* Usage: make_job_result DIR RANKS. Makes the result of a job whose rank 2 has twice the work. */
#include "result/vocabulary.h"
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

enum {
    FUNCTIONS = 200,
    SAMPLES = 5000,
    RANKS_PER_HOST = 32,
    SLOW_RANK = 2,
};

static void add_rank(struct result_builder *builder, unsigned rank, const char *rank_count)
{
    AUTO_FREE char *number = string_format("%u", rank);
    AUTO_FREE char *host = string_format("node%u", rank / RANKS_PER_HOST);
    result_writer_fact(builder->writer, 0, FACT_RANK, number);
    result_writer_fact(builder->writer, 0, FACT_RANK_COUNT, rank_count);
    result_writer_fact(builder->writer, 0, FACT_HOST, host);
    builder_process(builder, 100 + rank % RANKS_PER_HOST, "app");
    builder_thread(builder, 100 + rank % RANKS_PER_HOST, "app", THREAD_APPLICATION);

    uint32_t root = FRAME(builder, "main", .module = "/app"), frames[FUNCTIONS];
    uint32_t barrier = FRAME(builder, "MPI_Barrier", .module = "/lib/libmpi.so");
    for (unsigned i = 0; i < FUNCTIONS; i++) {
        AUTO_FREE char *name = string_format("function%u", i);
        frames[i] = FRAME(builder, name, .module = "/app");
    }
    uint64_t seed = rank;
    for (unsigned i = 0; i < SAMPLES; i++) {
        uint32_t callee = random_below(&seed, FUNCTIONS);
        builder->like.time_us = 10000ULL * i;
        SAMPLE(builder, 10, root, frames[random_below(&seed, 5)],
               i % 2 && rank != SLOW_RANK ? barrier : frames[callee]);
    }
}

int main(int argc, char **argv)
{
    unsigned count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    if (!count)
        return EXIT_FAILURE;
    struct result_builder builder = builder_start(argv[1]);
    bool is_written = true;
    for (unsigned rank = 0; rank < count && is_written; rank++) {
        struct error error;
        if (rank)
            builder_next_part(&builder);
        add_rank(&builder, rank, argv[2]);
        is_written = result_writer_close(builder.writer, 10000ULL * SAMPLES, &error);
    }
    result_writer_destroy(builder.writer);
    free(builder.dir);
    return is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
