/*
 * Usage: make_viewer_result DIR [STACKS]. Makes a result with all that the viewer can show: two MPI
 * ranks of a server, with waits, allocations, tasks, pauses, marks and system readings. With
 * STACKS, it makes one thread with so many deep stacks instead, which have next to nothing in
 * common.
 */
#include "result/vocabulary.h"
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

#define MARKUP "</script><img src=x onerror=\"document.title='hacked'\">"
#define ANCHOR_UNIX_NS (1700000000 * NS_PER_S) /* that of builder_start() */

enum {
    US_PER_MS = 1000,
    ELAPSED_MS = 2000,
    REQUEST_MS = 200,
    TICK_MS = 10,
    RANDOM_DEPTH = 100,
    RANDOM_FUNCTIONS = 50,
};

static uint32_t text(struct result_builder *builder, const char *string)
{
    return result_writer_string(builder->writer, string);
}

static uint32_t java(struct result_builder *builder, const char *name, uint32_t line)
{
    return FRAME(builder, name, .file = "shop/Server.java", .tier = TIER_C2, .line = line);
}

static void add_span(struct result_builder *builder, enum span_kind kind, const char *name,
                     uint64_t start_ms, uint64_t ms)
{
    struct span_row span = {start_ms * US_PER_MS, ms * US_PER_MS,   kind,
                            text(builder, name),  builder->process, builder->thread};
    result_writer_add(builder->writer, TABLE_SPANS, &span);
}

static void run(struct result_builder *builder, uint32_t leaf, uint64_t start_ms, uint64_t ms)
{
    builder->metric = builder->unit = NULL;
    for (uint64_t time = start_ms + TICK_MS; time <= start_ms + ms; time += TICK_MS) {
        builder->like = (struct sample_row){.time_us = time * US_PER_MS - 1};
        SAMPLE(builder, TICK_MS, java(builder, "shop.Server.serve", 3), leaf);
    }
}

static void wait_for(struct result_builder *builder, enum wait_kind kind, const char *object,
                     uint32_t leaf, uint64_t start_ms, uint64_t ms)
{
    builder->metric = METRIC_WAIT_TIME;
    builder->unit = NULL;
    builder->like = (struct sample_row){start_ms * US_PER_MS, .duration_us = ms * US_PER_MS,
                                        .object = text(builder, object), .wait = kind};
    SAMPLE(builder, ms, java(builder, "shop.Server.serve", 4), leaf);
}

static void allocate(struct result_builder *builder, const char *type, uint64_t bytes,
                     uint64_t time_ms)
{
    builder->metric = METRIC_ALLOCATED;
    builder->unit = UNIT_BYTES;
    builder->like = (struct sample_row){time_ms * US_PER_MS, .object = text(builder, type)};
    uint32_t frames[] = {java(builder, "shop.Server.serve", 3), java(builder, "shop.Cart.add", 7)};
    builder_sample(builder, bytes, frames, COUNT_OF(frames));
}

static void serve_request(struct result_builder *builder, uint64_t start, uint64_t work_ms)
{
    uint32_t copy = FRAME(builder, "memcpy", .module = "/usr/lib/libc.so.6");
    uint32_t sync = FRAME(builder, "io_schedule", .module = MODULE_KERNEL, .kind = KIND_KERNEL);
    uint64_t worked = start + work_ms;
    builder->task = "checkout";
    add_span(builder, SPAN_TASK, builder->task, start, work_ms + 80);
    run(builder, java(builder, "shop.Cart.total", 9), start, work_ms);
    allocate(builder, "byte[]", 300000, start);
    allocate(builder, MARKUP, 50000, start);
    wait_for(builder, WAIT_LOCK, "shop.Stock", java(builder, "shop.Stock.take", 12), worked, 40);
    run(builder, copy, worked + 40, 10);
    wait_for(builder, WAIT_IO, "/data/orders.log", sync, worked + 50, 30);
    builder->task = NULL;
    wait_for(builder, WAIT_IDLE, NULL, java(builder, "shop.Queue.poll", 15), worked + 80,
             REQUEST_MS - work_ms - 80);
}

static void add_rank(struct result_builder *builder, uint32_t rank)
{
    uint32_t pid = 100 * (rank + 1);
    builder_process(builder, pid, "java shop.Server");
    result_writer_fact(builder->writer, 0, FACT_RANK, rank ? "1" : "0");
    builder_thread(builder, pid + 1, "worker", THREAD_APPLICATION);
    for (uint64_t start = 0; start < ELAPSED_MS; start += REQUEST_MS)
        serve_request(builder, start, rank ? 100 : 40);

    builder_thread(builder, pid + 2, MARKUP, THREAD_APPLICATION);
    run(builder, java(builder, MARKUP, 18), 0, 300);
    wait_for(builder, WAIT_SLEEP, NULL, java(builder, "java.lang.Thread.sleep", 0), 300, 1700);
    add_span(builder, SPAN_MARK, rank ? MARKUP : "warmed up", 500 + 700 * rank, 0);

    builder_thread(builder, pid + 3, "GC Thread#0", THREAD_GC);
    for (uint64_t start = 350; start < ELAPSED_MS; start += 700) {
        add_span(builder, SPAN_SAFEPOINT, "G1CollectForAllocation", start - 5, 60);
        add_span(builder, SPAN_GC_PAUSE, NULL, start, 50);
        run(builder, FRAME(builder, "G1Evacuate", .module = "/jdk/libjvm.so"), start, 50);
    }
}

static void add_readings(struct result_builder *builder, const char *name, const char *unit,
                         const char *subject, uint64_t peak)
{
    struct metric_row metric = {text(builder, name), text(builder, unit)};
    for (uint64_t time = 100; time <= ELAPSED_MS; time += 100) {
        struct reading_row reading = {time * US_PER_MS, peak * (time % 700) / 600,
                                      result_writer_add(builder->writer, TABLE_METRICS, &metric),
                                      text(builder, subject)};
        result_writer_add(builder->writer, TABLE_READINGS, &reading);
    }
}

static void add_random_stacks(struct result_builder *builder, uint64_t count)
{
    builder_process(builder, 1, "app");
    builder_thread(builder, 1, "main", THREAD_APPLICATION);
    uint32_t functions[RANDOM_FUNCTIONS], frames[RANDOM_DEPTH];
    for (size_t i = 0; i < RANDOM_FUNCTIONS; i++) {
        AUTO_FREE char *name = string_format("f%zu", i);
        functions[i] = FRAME(builder, name, .module = "/app");
    }
    for (uint64_t sample = 0, seed = 0; sample < count; sample++) {
        for (size_t i = 0; i < RANDOM_DEPTH; i++)
            frames[i] = functions[random_below(&seed, RANDOM_FUNCTIONS)];
        builder->like.time_us = sample * ELAPSED_MS * US_PER_MS / count;
        builder_sample(builder, NS_PER_MS, frames, RANDOM_DEPTH);
    }
}

static void finish_part(struct result_builder *builder)
{
    struct error error;
    if (!result_writer_close(builder->writer, ELAPSED_MS * US_PER_MS, &error))
        fail_msg("%s", error.message);
    result_writer_destroy(builder->writer);
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3)
        return EXIT_FAILURE;
    struct result_builder builder = builder_start(argv[1]);
    if (argc == 3) {
        add_random_stacks(&builder, strtoull(argv[2], NULL, 10));
    } else {
        add_rank(&builder, 0);
        add_readings(&builder, "cpu.use", "%", NULL, 80);
        add_readings(&builder, "disk.write", "B/s", NULL, 90000000);
        add_readings(&builder, "disk.write", "B/s", "sda", 90000000);
        finish_part(&builder);

        struct error error;
        if (!(builder.writer = result_writer_create(builder.dir, ANCHOR_UNIX_NS, &error)))
            fail_msg("%s", error.message);
        add_rank(&builder, 1);
    }
    finish_part(&builder);
    free(builder.dir);
    return EXIT_SUCCESS;
}
