#include "collector/series.h"

#include <errno.h>

#include "common/cleanup.h"

enum {
    /* A ring buffer holds up to one segment more than was asked for. */
    SEGMENTS_PER_RING = 4,
    /* Without -keep. The writer may be several rotations behind when it fails. */
    REMEMBERED_RESULTS = 64,
};

static bool add_dir(struct series *series, struct error *error)
{
    const struct collection_options *options = series->options;
    struct result_name name = options->result_name;
    AUTO_FREE char *numbered = result_pattern_numbered(name.pattern);
    name.least_number = series->result_count++;
    name.pid = series->pid ? series->pid : getpid();
    char *dir = options->rotate_ns ? NULL : result_directory_create(&name, error);
    if (options->rotate_ns || (!dir && options->renames_result && error->system_code == EEXIST)) {
        name.pattern = numbered;
        dir = result_directory_create(&name, error);
    }
    if (dir)
        array_push(&series->dirs, dir);
    return dir;
}

bool series_init(struct series *series, struct error *error)
{
    const struct collection_options *options = series->options;
    if (!options->job)
        return add_dir(series, error);
    char *dir = result_job_join(&options->result_name, options->job, error);
    if (dir)
        array_push(&series->dirs, dir);
    return dir;
}

void series_deinit(struct series *series)
{
    if (series->control)
        control_destroy(series->control);
    array_for_each(dir, &series->dirs)
        free(*dir);
    array_deinit(&series->dirs);
    free(series->snapshot_dir);
}

const char *series_dir(const struct series *series)
{
    return series->dirs.items[series->dirs.count - 1];
}

static void listen_in_last_result(struct series *series, bool warns)
{
    struct error error;
    struct control *previous = series->control;
    series->control = control_create(series_dir(series), &error);
    if (previous)
        control_destroy(previous);
    if (!series->control && warns) {
        error_prefix(&error, "-command cannot steer this collection");
        series->observer->warning(series->observer->context, error.message);
    }
}

bool series_begin(struct series *series, uint64_t start_ns, struct error *error)
{
    series->start_ns = series->segment_ns = start_ns;
    if (!(series->recorder = recorder_create(series_dir(series), start_ns, error)))
        return false;
    recorder_search_also(series->recorder, series->options->debug_folders);
    /* A socket reaches no other host. */
    if (!series->options->job)
        listen_in_last_result(series, true);
    return true;
}

bool series_leave(const struct series *series)
{
    return !series->options->job || result_job_leave(series_dir(series), series->options->job);
}

void series_abandon(struct series *series)
{
    struct error ignored;
    if (series->recorder)
        series_finish(series, series->start_ns, &ignored);
    if (series->dirs.count && series->options->job)
        series_leave(series);
    else if (series->dirs.count)
        result_directory_remove(series_dir(series));
}

void series_flush(struct series *series, uint64_t now_ns)
{
    uint64_t ring_ns = series->options->ring_buffer_ns;
    if (!ring_ns || now_ns - series->segment_ns < ring_ns / SEGMENTS_PER_RING) {
        recorder_flush(series->recorder, now_ns);
        return;
    }
    series->segment_ns = now_ns;
    recorder_drop_old(series->recorder, now_ns, now_ns - MIN(now_ns, ring_ns));
}

bool series_is_full(const struct series *series)
{
    uint64_t limit = series->options->data_limit_bytes;
    return limit && recorder_stored_bytes(series->recorder) >= limit;
}

/* Takes the oldest off the list if, with `open_count` not yet whole, there are too many. */
static char *take_obsolete(struct series *series, size_t open_count)
{
    uint64_t keep = series->options->keep_count;
    if (series->dirs.count - open_count <= (keep ? keep : REMEMBERED_RESULTS))
        return NULL;
    AUTO_FREE char *oldest = series->dirs.items[0];
    array_splice(&series->dirs, 0, 1, 0);
    return keep ? TAKE(oldest) : NULL;
}

bool series_rotate(struct series *series, uint64_t now_ns, struct error *error)
{
    if (!add_dir(series, error))
        return false;
    listen_in_last_result(series, false);
    AUTO_FREE char *obsolete = take_obsolete(series, 1);
    recorder_next_result(series->recorder, now_ns, series_dir(series), obsolete);
    series->start_ns = now_ns;
    return true;
}

bool series_begin_snapshot(struct series *series, struct error *error)
{
    AUTO_FREE char *pattern = string_format("%s-snapshot-@@@", series_dir(series));
    if (!(series->snapshot_dir =
              result_directory_create(&(struct result_name){.pattern = pattern}, error)))
        return false;
    recorder_begin_snapshot(series->recorder, series->snapshot_dir);
    return true;
}

bool series_finish(struct series *series, uint64_t end_ns, struct error *error)
{
    bool is_whole = recorder_finish(TAKE(series->recorder), end_ns, error);
    if (series->control)
        control_close(series->control);
    /* Rotations after a failure leave results with nothing in them. */
    while (series->dirs.count > 1 && !is_whole && !result_directory_has_parts(series_dir(series))) {
        result_directory_remove(series_dir(series));
        free(series->dirs.items[--series->dirs.count]);
    }
    result_directory_touch(series_dir(series));
    /* A target that ends just after a rotation must not cost the result that shows why. */
    bool is_short = end_ns - series->start_ns < series->options->rotate_ns / 2;
    AUTO_FREE char *obsolete = is_whole ? take_obsolete(series, is_short) : NULL;
    if (obsolete)
        result_directory_remove(obsolete);
    return is_whole;
}
