/*
 * Weights over time, as data/bins.js makes them of samples that are in the page. A request has
 * `start`, `end` and `bins`, and in `tracks` the labels of threads and processes, or 0 for all. The
 * answer holds for each track and bin the weight of each band: the activities, then the waits.
 */
#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "report/viewer/dataset.h"

enum {
    BAND_COUNT = ACTIVITY_COUNT + WAIT_KIND_COUNT - 1,
    MAX_BINS = 4096,
    MAX_TRACKS = 256,
};

struct binning {
    const struct dataset *dataset;
    uint64_t start_us;
    uint64_t bin_count;
    double bins_per_us;
    bool *is_time;            /* by metric */
    uint32_t *track_of_label; /* plus 1 */
    double *weights;
};

/* `from` and `until` are in bins. */
static void spread(double *band, size_t bin_count, double from, double until, double weight)
{
    if (from >= (double)bin_count || until < 0)
        return;
    if (until <= from) {
        band[(size_t)from * BAND_COUNT] += weight;
        return;
    }
    for (size_t bin = (size_t)fmax(from, 0); bin < bin_count && (double)bin < until; bin++) {
        double overlap = fmin(until, (double)bin + 1) - fmax(from, (double)bin);
        band[bin * BAND_COUNT] += weight * overlap / (until - from);
    }
}

static void add_sample(void *context, const struct classed_sample *sample)
{
    const struct binning *binning = context;
    double from = (double)sample->time_us - (double)binning->start_us;
    double until = from + (double)sample->duration_us;
    const struct sample_class *class = catalog_class(&binning->dataset->catalog, sample->class);
    uint32_t wait = class->traits.wait;
    /* A tick stands for the time that led up to it. */
    if (!wait && binning->is_time[class->metric])
        from -= (double)sample->weight / NS_PER_US;

    uint32_t *const *label_of = binning->dataset->facets.label_of;
    const uint32_t labels[] = {0, label_of[FACET_PROCESS][sample->class],
                               label_of[FACET_THREAD][sample->class]};
    size_t band = wait ? ACTIVITY_COUNT + wait - 1 : class->activity;
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        size_t track = binning->track_of_label[labels[i]];
        if (track)
            spread(binning->weights + (track - 1) * binning->bin_count * BAND_COUNT + band,
                   binning->bin_count, from * binning->bins_per_us, until * binning->bins_per_us,
                   (double)sample->weight);
    }
}

static bool *find_time_metrics(const struct result *result)
{
    size_t count = result_row_count(result, TABLE_METRICS);
    bool *is_time = alloc_zeroed(count, sizeof(bool));
    for (size_t id = 0; id < count; id++)
        is_time[id] =
            text_equals(result_string(result, result_metric(result, id)->unit), UNIT_NANOSECONDS);
    return is_time;
}

bool bins_write(struct dataset *dataset, const struct criteria *criteria,
                const struct web_request *request, struct packet *packet, struct error *error)
{
    size_t label_count = dataset->facets.labels.strings.count;
    uint64_t start_us = 0, end_us = 0, bin_count = 0;
    CLEANUP(number_list_deinit) number_list tracks = {0};
    if (!request_number(request, "start", INT64_MAX, &start_us, error) ||
        !request_number(request, "end", INT64_MAX, &end_us, error) ||
        !request_number(request, "bins", MAX_BINS + 1, &bin_count, error) ||
        !request_numbers(request, "tracks", label_count, &tracks, error))
        return false;
    if (end_us <= start_us || !bin_count || !tracks.count || tracks.count > MAX_TRACKS)
        return error_usage(error, "a timeline needs a time, some bins and 1 to %d tracks",
                           MAX_TRACKS);

    size_t weight_count = tracks.count * bin_count * BAND_COUNT;
    AUTO_FREE double *weights = alloc_zeroed(weight_count, sizeof(double));
    AUTO_FREE bool *is_time = find_time_metrics(dataset->catalog.result);
    AUTO_FREE uint32_t *track_of_label = alloc_zeroed(label_count, sizeof(uint32_t));
    for (size_t i = 0; i < tracks.count; i++)
        track_of_label[tracks.items[i]] = i + 1;
    struct binning binning = {
        dataset, start_us,       bin_count, (double)bin_count / (double)(end_us - start_us),
        is_time, track_of_label, weights,
    };
    if (!criteria_scan(criteria, add_sample, &binning, error))
        return false;
    packet_column(packet, "weights");
    for (size_t i = 0; i < weight_count; i++)
        packet_put(packet, (uint64_t)fmin(weights[i] + 0.5, 0x1p63));
    return true;
}
