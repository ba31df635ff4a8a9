/* The part of a result that does not depend on what a page selects. data/model.js reads it. */
#include "common/text.h"
#include "report/profile.h"
#include "report/user_code.h"
#include "report/viewer/dataset.h"

static json_t *describe_metric(const struct metric *metric, const struct result *result)
{
    json_t *includes = json_array();
    for (uint32_t id = 1; id < result_row_count(result, TABLE_METRICS); id++)
        if (metric_includes(metric, result, id))
            json_array_append_new(
                includes, json_string(result_string(result, result_metric(result, id)->name)));
    return json_pack("{s:s,s:s,s:s,s:o,s:b}", "name", metric->name, "title", metric->title, "unit",
                     metric_unit(metric), "includes", includes, "countsSamples",
                     metric->counts_samples);
}

/* The one that the query asks for comes first. */
static json_t *describe_metrics(const struct catalog *catalog)
{
    json_t *metrics = json_array();
    CLEANUP(metric_list_deinit) struct metric_list list = metric_list_of(catalog->result);
    array_for_each(metric, &list) {
        bool is_first = text_equals(metric->name, catalog->selection.metric.name);
        json_array_insert_new(metrics, is_first ? 0 : json_array_size(metrics),
                              describe_metric(metric, catalog->result));
    }
    return metrics;
}

/* The name is mostly the start of the full name, and then only the rest of that is sent. */
static void write_functions(const struct catalog *catalog, struct packet *packet)
{
    const struct result *result = catalog->result;
    AUTO_FREE bool *is_user_frame = find_user_frames(result);
    json_t *functions = json_array();
    for (size_t id = 0; id < catalog->functions.count; id++) {
        uint32_t frame = catalog_function(catalog, id)->frame;
        const struct function_row *function = frame_function(result, frame);
        const char *name = frame_function_name(result, frame);
        const char *full = function->full_name ? result_string(result, function->full_name) : name;
        bool extends = text_starts_with(full, name);
        json_array_append_new(functions, json_pack("[sbsib]", name, extends,
                                                   full + (extends ? strlen(name) : 0),
                                                   function->kind, is_user_frame[frame]));
    }
    packet_set(packet, "functions", functions);
}

static void write_sites(const struct catalog *catalog, struct packet *packet)
{
    json_t *files = json_array();
    for (size_t id = 0; id < catalog->files.count; id++)
        json_array_append_new(
            files, json_string(result_string(catalog->result, catalog_file(catalog, id)->name)));
    packet_set(packet, "files", files);

    PACKET_PUT_ALL(packet, "site.function", packet_put_step, &catalog->sites, site, function);
    PACKET_PUT_ALL(packet, "site.file", packet_put, &catalog->sites, site, file);
    PACKET_PUT_ALL(packet, "site.line", packet_put, &catalog->sites, site, line);
    PACKET_PUT_ALL(packet, "site.tier", packet_put, &catalog->sites, site, tier);
    PACKET_PUT_ALL(packet, "site.inlined", packet_put, &catalog->sites, site, inlined);
}

void model_write(const struct dataset *dataset, struct packet *packet)
{
    const struct catalog *catalog = &dataset->catalog;
    AUTO_FREE char *path = text_printable(catalog->result->path);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    packet_set(packet, "name", json_string(path_base_name(path)));
    packet_set(packet, "startUs", json_integer((json_int_t)catalog->start_us));
    packet_set(packet, "endUs", json_integer((json_int_t)catalog->end_us));
    packet_set(packet, "sampleCount", json_integer((json_int_t)catalog->sample_count));
    packet_set(packet, "hasStacks", json_boolean(stacks_were_collected(catalog->result)));
    packet_set(packet, "isFiltered", json_boolean(query_is_filtered(dataset->query)));
    packet_set(packet, "metrics", describe_metrics(catalog));
    packet_set(packet, "summary", json_incref(dataset->summary));
    write_functions(catalog, packet);
    write_sites(catalog, packet);
    facets_write(&dataset->facets, catalog, packet);

    const struct row_table *classes = &catalog->classes;
    PACKET_PUT_ALL(packet, "class.activity", packet_put, classes, sample_class, activity);
    PACKET_PUT_ALL(packet, "class.wait", packet_put, classes, sample_class, traits.wait);
    PACKET_PUT_ALL(packet, "class.weight", packet_put, classes, sample_class, weight);
}
