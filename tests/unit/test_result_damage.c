/*
 * Cuts, changes and removes each file of small results. What then opens is either the same in every
 * row, or comes with a warning; and a refusal names the file. DAMAGE_VALUES=255 tries every value
 * for every byte, which takes minutes.
 */
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>

#include "cli/report_input.h"
#include "common/text.h"
#include "result/archive.h"
#include "result/chunk.h"
#include "result/files.h"
#include "result/finalize.h"
#include "result/later_names.h"
#include "result/vocabulary.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/result_builder.h"
#include "tests/unit/unit.h"

#define TEXT CLEANUP(buffer_deinit) struct buffer
#define SOURCE_NAME "app/main.c"

static struct error error;

struct opening {
    bool is_refused;
    bool has_warning;
    struct buffer tables;
    struct buffer samples;
};

static void opening_deinit(struct opening *opening)
{
    buffer_deinit(&opening->tables);
    buffer_deinit(&opening->samples);
}

static void append_samples(void *out, const struct sample_row *samples, size_t count)
{
    buffer_append(out, samples, count * sizeof(*samples));
}

/* All that a report can be made of. */
static void append_tables(const struct result *result, struct buffer *out)
{
    result_packed_source(result, SOURCE_NAME, out);
    buffer_printf(out, "%lu", result->anchor_unix_ns);
    array_for_each(part, &result->parts)
        buffer_printf(out, " %lu-%lu", part->start_us, part->end_us);
    array_for_each(text, &result->strings.strings)
        buffer_append(out, *text, strlen(*text) + 1);
    for (enum table_id id = TABLE_STRINGS + 1; id < TABLE_COUNT; id++)
        buffer_append(out, result->tables[id].rows,
                      result->tables[id].count * result->tables[id].row_size);
}

/* As every action does. */
static struct opening open_result(const char *path)
{
    AUTO_CLOSE int terminal = dup(STDERR_FILENO);
    AUTO_CLOSE int said = memfd_create("stderr", 0);
    dup2(said, STDERR_FILENO);
    CLEANUP(result_closep) struct result *result = report_input_open_dir(path, &error);
    dup2(terminal, STDERR_FILENO);
    struct opening opening = {.has_warning = lseek(said, 0, SEEK_END) > 0};
    opening.is_refused =
        !result || !result_scan_samples(result, append_samples, &opening.samples, &error);
    if (!opening.is_refused)
        append_tables(result, &opening.tables);
    return opening;
}

static bool are_equal(const struct buffer *a, const struct buffer *b)
{
    return a->size == b->size && (!a->size || memcmp(a->data, b->data, a->size) == 0);
}

struct trial {
    const char *result;
    struct opening whole;
    size_t refusals, warnings, warnings_with_samples;
};

static bool names_its_folder(const char *file)
{
    AUTO_FREE char *folder = string_format("%.*s", (int)(path_base_name(file) - file - 1), file);
    return text_ends_with(file, SEGMENT_SUFFIX) && strstr(error.message, folder) &&
           strstr(error.message, "missing");
}

static void judge(struct trial *trial, const char *file, const char *harm, size_t offset)
{
    CLEANUP(opening_deinit) struct opening now = open_result(trial->result);
    trial->refusals += now.is_refused;
    trial->warnings += !now.is_refused && now.has_warning;
    trial->warnings_with_samples += !now.is_refused && now.has_warning && now.samples.size;
    if (now.is_refused && !((strstr(error.message, file) || names_its_folder(file)) && *error.hint))
        fail_msg("%s %s %zu: no name or no remedy in: %s", file, harm, offset, error.message);
    if (!now.is_refused && !now.has_warning &&
        !(are_equal(&now.tables, &trial->whole.tables) &&
          are_equal(&now.samples, &trial->whole.samples)))
        fail_msg("%s %s %zu: silently different", file, harm, offset);
}

static void damage_file(struct trial *trial, const char *file)
{
    TEXT bytes = {0};
    fixture_read(file, &bytes);
    AUTO_CLOSE int fd = open(file, O_WRONLY);
    uint64_t seed = 1, values = strtoul(getenv("DAMAGE_VALUES") ?: "1", NULL, 10);
    for (size_t at = 0; at < bytes.size; at++) {
        for (uint64_t i = 0, first = random_below(&seed, 255); i < values; i++) {
            uint8_t changed = bytes.data[at] ^ (1 + (first + i) % 255);
            assert_int_equal(pwrite(fd, &changed, 1, (off_t)at), 1);
            judge(trial, file, "changed at", at);
        }
        assert_int_equal(pwrite(fd, bytes.data + at, 1, (off_t)at), 1);
    }
    for (size_t size = bytes.size; size-- > 0;) {
        assert_int_equal(ftruncate(fd, (off_t)size), 0);
        judge(trial, file, "cut to", size);
    }
    unlink(file);
    /* Without it, a result is whole and as it was collected. */
    if (!text_equals(path_base_name(file), NAMES_FILE))
        judge(trial, file, "removed", 0);
    fixture_write(file, bytes.data, bytes.size);
}

static struct trial damage_all_files(const char *result, size_t file_count)
{
    struct trial trial = {result, .whole = open_result(result)};
    if (trial.whole.is_refused)
        fail_msg("%s", error.message);
    assert_true(!trial.whole.has_warning && trial.whole.samples.size);
    AUTO_FREE char *pattern = string_format("%s{,/*,/*/*}", result);
    CLEANUP(globfree) glob_t found = {0};
    glob(pattern, GLOB_BRACE | GLOB_MARK, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (!text_ends_with(path, "/")) {
            damage_file(&trial, path);
            file_count--;
        } else if (strstr(path, "/" PART_PREFIX)) {
            assert_int_equal(rename(path, "aside"), 0);
            judge(&trial, result, "without part", i);
            assert_int_equal(rename("aside", path), 0);
        }
    }
    assert_int_equal(file_count, 0);
    opening_deinit(&trial.whole);
    return trial;
}

static void add_work(struct result_builder *builder, uint64_t time_us)
{
    builder_process(builder, 7, "app");
    builder_thread(builder, 8, "main", THREAD_APPLICATION);
    uint32_t root =
        FRAME(builder, .name = "main", .file = SOURCE_NAME, .line = 3, .module = "/app");
    uint32_t leaf =
        FRAME(builder, .name = "func@0x10", .module = "/app", .address = 0x10 + time_us);
    for (int i = 0; i < 20; i++) {
        builder->like.time_us = time_us + i;
        SAMPLE(builder, 1, root, i % 3 ? leaf : root);
    }
}

/* Up to three segments of 1000 µs, the last of which has two flushes. */
static void add_segments(struct result_builder *builder, uint64_t first_us)
{
    for (uint64_t now_us = first_us; now_us < 2000; now_us += 1000) {
        add_work(builder, now_us);
        assert_true(result_writer_next_segment(builder->writer, now_us + 1000, &error));
    }
    add_work(builder, 2000);
    assert_true(result_writer_flush(builder->writer, 2500, &error));
    SAMPLE(builder, 1, FRAME(builder, .name = "exit"));
}

static void finalize(struct result *result)
{
    struct module_row module = *result_module(result, 1);
    module.build_id = module.name;
    later_names_set(result, row_table_intern(&result->tables[TABLE_MODULES], &module), 0x10,
                    &(struct native_location){{"named", "named()", .file = ""}, "", .line = 9}, 1);
    assert_true(result_save_names(result, &error));
}

TEST(a_finalized_result_of_three_segments)
{
    BUILDER builder = builder_start("plain");
    add_segments(&builder, 0);
    builder_finish(&builder, 3000);
    finalize(builder.result);
    struct trial trial = damage_all_files(builder.dir, 5);
    assert_true(trial.refusals && trial.warnings_with_samples);
}

TEST(a_ring_buffer_whose_first_segment_has_left_the_window)
{
    BUILDER builder = builder_start("ring");
    result_writer_fact(builder.writer, 0, FACT_RING_BUFFER, "1500");
    add_segments(&builder, 0);
    result_writer_drop_before(builder.writer, 1001);
    builder_finish(&builder, 3000);
    assert_true(damage_all_files(builder.dir, 3).warnings);
}

static void damage_job(const char *rank_count)
{
    BUILDER builder = builder_start("job");
    fixture_run("mkdir job/ranks && cd job/ranks && echo 2 ranks > job && touch 0 1");
    for (const char *rank = "0"; rank; rank = *rank == '0' ? "1" : NULL) {
        if (*rank == '1') {
            assert_true(result_writer_close(builder.writer, 3000, &error));
            builder_next_part(&builder);
        }
        result_writer_fact(builder.writer, 0, FACT_RANK, rank);
        if (rank_count)
            result_writer_fact(builder.writer, 0, FACT_RANK_COUNT, rank_count);
        add_work(&builder, 0);
    }
    builder_finish(&builder, 3000);
    assert_true(damage_all_files(builder.dir, 6).warnings_with_samples);
    fixture_run("rm -r job/ranks");
}

TEST(a_job_whether_or_not_its_size_is_known)
{
    damage_job("2");
    damage_job(NULL);
}

TEST(an_archive_with_names_and_a_source)
{
    BUILDER builder = builder_start("packed");
    add_segments(&builder, 2000);
    builder_finish(&builder, 3000);
    finalize(builder.result);
    CLEANUP(result_archive_destroyp)
    struct result_archive *archive = result_archive_create(builder.result, &error);
    TEXT bytes = {0};
    buffer_append_text(&bytes, "int main(void)\n{\n    work();\n    work();\n    work();\n}\n");
    assert_true(result_archive_add_source(archive, SOURCE_NAME, &bytes));
    bytes.size = 0;
    assert_true(result_archive_finish(archive, &bytes, &error));
    fixture_write("packed.zip", bytes.data, bytes.size);
    assert_int_equal(damage_all_files("packed.zip", 1).warnings, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finalized_result_of_three_segments),
        cmocka_unit_test(a_ring_buffer_whose_first_segment_has_left_the_window),
        cmocka_unit_test(a_job_whether_or_not_its_size_is_known),
        cmocka_unit_test(an_archive_with_names_and_a_source),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
