/* How the viewer leaves out detail when there is too much of it, and what must survive that. */
#include "common/cursor.h"
#include "common/text.h"
#include "report/viewer/dataset.h"
#include "report/viewer/rows.h"
#include "report/viewer/viewer.h"
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

enum {
    SAMPLES = 3000,
    FUNCTIONS = 4,
    MAX_DEPTH = 12,
    ELAPSED_US = 30 * 1000 * 1000,
};

/* Some stacks are empty, and each frame comes with two addresses. */
static struct viewer *random_viewer(struct result_builder *builder, uint64_t seed)
{
    builder_process(builder, 1, "app");
    builder_thread(builder, 1, "main", THREAD_APPLICATION);
    for (size_t i = 0; i < SAMPLES; i++) {
        uint32_t frames[MAX_DEPTH];
        size_t depth = random_below(&seed, MAX_DEPTH);
        for (size_t level = 0; level < depth; level++) {
            char name[] = {(char)('a' + random_below(&seed, FUNCTIONS)), '\0'};
            frames[level] = FRAME(builder, name, .address = random_below(&seed, 2));
        }
        builder->like.time_us = i * ELAPSED_US / SAMPLES;
        builder_sample(builder, NS_PER_MS, frames, depth);
        struct span_row span = {builder->like.time_us, i, i ? SPAN_TASK : SPAN_MARK,
                                .thread = builder->thread};
        result_writer_add(builder->writer, TABLE_SPANS, &span);
    }
    builder_finish(builder, ELAPSED_US);

    static const struct query query;
    struct error error;
    struct viewer *viewer = viewer_create(builder->result, NULL, &query, &error);
    assert_non_null(viewer);
    return viewer;
}

static char *spell_stack(const struct catalog *catalog, uint32_t stack)
{
    struct buffer text = {0};
    do {
        buffer_append_byte(&text, '0' + catalog_leaf_site(catalog, stack));
    } while ((stack = result_stack(catalog->result, stack)->caller));
    return buffer_take_text(&text);
}

/* From the leaf to the root, with `*` for the marker. */
static char *spell_path(const struct catalog *catalog, const struct paths *paths, uint32_t node)
{
    struct buffer text = {0};
    for (; node; node = paths->nodes[node].parent) {
        uint32_t site = paths->nodes[node].site;
        buffer_append_byte(&text, site == catalog->sites.count ? '*' : '0' + site);
    }
    return buffer_take_text(&text);
}

static void assert_depth_first(const struct paths *paths)
{
    for (uint32_t node = 1; node < paths->count; node++) {
        uint32_t above = node - 1;
        while (above && above != paths->nodes[node].parent)
            above = paths->nodes[above].parent;
        assert_int_equal(above, paths->nodes[node].parent);
    }
}

/* Returns the number of samples that lost callers. */
static uint64_t check_paths(const struct catalog *catalog, size_t max_nodes)
{
    CLEANUP(paths_deinit)
    struct paths paths = paths_build(catalog, catalog->samples_of_stack, max_nodes);
    assert_depth_first(&paths);
    uint64_t folded = 0;
    for (uint32_t stack = 0; stack < catalog->stack_count; stack++) {
        if (!catalog->samples_of_stack[stack])
            continue;
        AUTO_FREE char *whole = spell_stack(catalog, stack);
        AUTO_FREE char *path = spell_path(catalog, &paths, paths.node_of_stack[stack]);
        if (text_equals(path, whole))
            continue;
        folded += catalog->samples_of_stack[stack];
        assert_true(path[0] == whole[0] && path[1] == '*');
        assert_true(strlen(path) <= strlen(whole) && text_ends_with(whole, path + 2));
    }
    assert_int_equal(paths.folded_samples, folded);
    assert_true(paths.count <= max_nodes);
    return folded;
}

TEST(a_path_is_whole_or_keeps_its_start_and_leaf)
{
    for (uint64_t seed = 0; seed < 3; seed++) {
        BUILDER builder = builder_start(NULL);
        CLEANUP(viewer_destroyp) struct viewer *viewer = random_viewer(&builder, seed << 32);
        const struct catalog *catalog = &viewer->datasets[0].catalog;
        assert_int_equal(catalog->sites.count, FUNCTIONS + 1);
        assert_int_equal(check_paths(catalog, (size_t)SAMPLES * MAX_DEPTH), 0);
        uint64_t some = check_paths(catalog, 2000), more = check_paths(catalog, 50);
        assert_true(0 < some && some < more && more < SAMPLES);
    }
}

static json_int_t header_number(const struct packet *packet, const char *key)
{
    return json_integer_value(json_object_get(packet->header, key));
}

static number_list read_column(struct packet *packet, const char *name)
{
    packet_column(packet, NULL);
    const json_t *columns = json_object_get(packet->header, "columns");
    const uint8_t *bytes = packet->columns.data;
    number_list values = {0};
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        size_t size = json_integer_value(json_array_get(column, 1));
        struct cursor cursor = cursor_over(bytes, size);
        if (text_equals(json_string_value(json_array_get(column, 0)), name))
            while (cursor_left(&cursor))
                array_push(&values, cursor_varint(&cursor));
        bytes += size;
    }
    return values;
}

/* Returns the step of the times. */
static json_int_t check_rows(struct catalog *catalog, size_t max_rows)
{
    CLEANUP(paths_deinit) struct paths paths = paths_build(catalog, catalog->samples_of_stack, 2);
    CLEANUP(packet_deinit) struct packet packet = packet_start();
    struct error error;
    assert_true(rows_write_timed(catalog, &paths, max_rows, &packet, &error));
    CLEANUP(number_list_deinit) number_list weights = read_column(&packet, "row.weight");
    uint64_t total = 0;
    array_for_each(weight, &weights)
        total += *weight;
    assert_int_equal(total, SAMPLES * NS_PER_MS);
    return header_number(&packet, "stepUs");
}

TEST(times_are_rounded_only_as_needed_and_no_weight_is_lost)
{
    BUILDER builder = builder_start(NULL);
    CLEANUP(viewer_destroyp) struct viewer *viewer = random_viewer(&builder, 1);
    struct catalog *catalog = &viewer->datasets[0].catalog;
    assert_int_equal(check_rows(catalog, SAMPLES + 1), 1);
    assert_int_equal(check_rows(catalog, SAMPLES - 1), 100000);
    assert_int_equal(check_rows(catalog, 10), 100000);
}

TEST(marks_and_the_longest_spans_stay)
{
    BUILDER builder = builder_start(NULL);
    CLEANUP(viewer_destroyp) struct viewer *viewer = random_viewer(&builder, 1);
    CLEANUP(packet_deinit) struct packet packet = packet_start();
    events_write(&viewer->datasets[0], 2, &packet);
    assert_int_equal(header_number(&packet, "omittedSpans"), SAMPLES - 2);
    CLEANUP(number_list_deinit) number_list values = read_column(&packet, "spans");
    assert_true(values.count == 12 && values.items[2] == SPAN_MARK &&
                values.items[7] == SAMPLES - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_is_whole_or_keeps_its_start_and_leaf),
        cmocka_unit_test(times_are_rounded_only_as_needed_and_no_weight_is_lost),
        cmocka_unit_test(marks_and_the_longest_spans_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
