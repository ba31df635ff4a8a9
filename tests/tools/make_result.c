/*
 * Usage: make_result DIR < DESCRIPTION. Makes a result with known contents from JSON:
 *
 *   {"closed": true, "facts": {KEY: TEXT}, "frames": [{"name": TEXT, "java": true, ...}],
 *    "threads": [{"name": TEXT, "samples": [[NANOSECONDS, ROOT_FRAME, ..., LEAF_FRAME]]}]}
 *
 * A text among a thread's samples is the task of those after it, and "" is none. An object
 * gives their other fields: metric, unit, object, time_us, wait and count.
 */
#include <jansson.h>

#include "tests/unit/result_builder.h"

enum {
    PID = 100
};

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static uint32_t add_frame(struct result_builder *builder, const json_t *frame)
{
    return FRAME(builder, .name = text_of(frame, "name"), .full_name = text_of(frame, "full_name"),
                 .file = text_of(frame, "file"), .module = text_of(frame, "module"),
                 .line = json_integer_value(json_object_get(frame, "line")),
                 .tier = json_is_true(json_object_get(frame, "java")) ? TIER_C2 : TIER_NONE);
}

static void add_sample(struct result_builder *builder, const json_t *sample, const json_t *frames)
{
    size_t depth = json_array_size(sample) - 1;
    AUTO_FREE uint32_t *stack = alloc_zeroed(depth, sizeof(uint32_t));
    for (size_t i = 0; i < depth; i++) {
        size_t index = json_integer_value(json_array_get(sample, i + 1));
        stack[i] = add_frame(builder, json_array_get(frames, index));
    }
    builder_sample(builder, json_integer_value(json_array_get(sample, 0)), stack, depth);
}

static void set_fields(struct result_builder *builder, const json_t *fields)
{
    builder->metric = text_of(fields, "metric");
    builder->unit = text_of(fields, "unit");
    builder->like = (struct sample_row){
        .object = result_writer_string(builder->writer, text_of(fields, "object")),
        .time_us = json_integer_value(json_object_get(fields, "time_us")),
        .wait = json_integer_value(json_object_get(fields, "wait")),
        .count = json_integer_value(json_object_get(fields, "count")),
    };
}

int main(int argc, char **argv)
{
    json_t *description = json_loadf(stdin, 0, NULL), *entry;
    if (argc != 2 || !description)
        return EXIT_FAILURE;
    struct result_builder builder = builder_start(argv[1]);
    const char *key;
    json_object_foreach(json_object_get(description, "facts"), key, entry)
        result_writer_fact(builder.writer, 0, key, json_string_value(entry));

    builder_process(&builder, PID, "app");
    const json_t *threads = json_object_get(description, "threads");
    for (size_t i = 0; (entry = json_array_get(threads, i)); i++) {
        builder_thread(&builder, PID + i, text_of(entry, "name"), THREAD_APPLICATION);
        const json_t *samples = json_object_get(entry, "samples");
        for (size_t j = 0; j < json_array_size(samples); j++) {
            const json_t *sample = json_array_get(samples, j);
            if (json_is_string(sample))
                builder.task = json_string_value(sample);
            else if (json_is_object(sample))
                set_fields(&builder, sample);
            else
                add_sample(&builder, sample, json_object_get(description, "frames"));
        }
        builder.task = NULL;
        set_fields(&builder, NULL);
    }

    struct error error;
    bool is_written = json_is_true(json_object_get(description, "closed"))
                          ? result_writer_close(builder.writer, US_PER_S, &error)
                          : result_writer_flush(builder.writer, US_PER_S, &error);
    result_writer_destroy(builder.writer);
    free(builder.dir);
    json_decref(description);
    return is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
