/* Usage: make_large_result DIR SAMPLES STACKS. Makes a result of that size, a sample each 0.1 ms.
 */
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

enum {
    FRAMES = 20000,
    THREADS = 16,
    SAMPLES_PER_FLUSH = 1 << 16,
};

static uint32_t *add_stacks(struct result_builder *builder, size_t count, uint64_t *seed)
{
    AUTO_FREE uint32_t *frames = alloc_zeroed(FRAMES, sizeof(uint32_t));
    for (uint32_t i = 0; i < FRAMES; i++) {
        AUTO_FREE char *name =
            string_format("%s.Class%u.method%u", i % 8 < 4 ? "java" : "app", i / 40, i / 4);
        frames[i] =
            FRAME(builder, name, .tier = TIER_C2, .line = 1 + i % 4, .is_inlined = i % 3 == 0);
    }
    /* A caller from the later half of those so far makes stacks some 40 frames deep. */
    uint32_t *stacks = alloc_zeroed(count, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        struct stack_row row = {i ? stacks[i - 1 - random_below(seed, i / 2 + 1)] : 0,
                                frames[random_below(seed, FRAMES)]};
        stacks[i] = result_writer_add(builder->writer, TABLE_STACKS, &row);
    }
    return stacks;
}

int main(int argc, char **argv)
{
    size_t sample_count = argc == 4 ? strtoull(argv[2], NULL, 10) : 0;
    size_t stack_count = argc == 4 ? strtoull(argv[3], NULL, 10) : 0;
    if (!stack_count)
        return EXIT_FAILURE;
    struct result_builder builder = builder_start(argv[1]);
    uint64_t seed = 0;
    uint32_t threads[THREADS];
    builder_process(&builder, 1, "app");
    for (uint32_t i = 0; i < THREADS; i++)
        threads[i] = builder_thread(&builder, 1 + i, i % 2 ? "odd" : "even", THREAD_APPLICATION);
    AUTO_FREE uint32_t *stacks = add_stacks(&builder, stack_count, &seed);

    struct error error;
    bool is_written = true;
    for (size_t i = 0; i < sample_count && is_written; i++) {
        builder.thread = threads[i % THREADS];
        builder.like.time_us = 100 * i;
        builder.like.stack = stacks[random_below(&seed, stack_count)];
        builder_sample(&builder, NS_PER_MS, NULL, 0);
        if (i % SAMPLES_PER_FLUSH == 0)
            is_written = result_writer_flush(builder.writer, 100 * i, &error);
    }
    is_written = is_written && result_writer_close(builder.writer, 100 * sample_count, &error);
    result_writer_destroy(builder.writer);
    free(builder.dir);
    return is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
