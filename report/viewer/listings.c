/* Source files and instructions. A page names them by their ids in the catalog, never by a path. */
#include <inttypes.h>

#include "report/source/listing.h"
#include "report/viewer/dataset.h"

/* What a page without a server takes along. */
enum {
    MAX_SOURCE_BYTES = 1500 * 1000,
    MAX_ASSEMBLY_FUNCTIONS = 20,
    MAX_INSTRUCTIONS = 15000,
};

bool listings_write_source(struct dataset *dataset, uint32_t id, const char *name,
                           struct packet *packet)
{
    const struct listed_file *file = catalog_file(&dataset->catalog, id);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!file->name || !source_finder_read(dataset->sources, file->name, file->is_java, &text))
        return false;
    packet_column(packet, name);
    buffer_append(&packet->columns, text.data, text.size);
    packet_column(packet, NULL);
    return true;
}

static void add_weight(void *weight_of_stack, const struct classed_sample *sample)
{
    ((uint64_t *)weight_of_stack)[sample->stack] += sample->weight;
}

/* The samples that pass, all of one origin. Needs profile_deinit() even after a failure. */
static bool sum_profile(struct profile *profile, const struct criteria *criteria,
                        struct error *error)
{
    const struct catalog *catalog = criteria->catalog;
    *profile = (struct profile){catalog->result, catalog->selection.metric, .has_stacks = true};
    row_table_init(&profile->origins, sizeof(struct origin), sizeof(struct origin));
    AUTO_FREE uint64_t *weight_of_stack = alloc_zeroed(catalog->stack_count, sizeof(uint64_t));
    if (!criteria_scan(criteria, add_weight, weight_of_stack, error))
        return false;
    for (uint32_t stack = 0; stack < catalog->stack_count; stack++) {
        struct stack_weight weight = {.stack = stack, .weight = weight_of_stack[stack]};
        profile->total += weight.weight;
        if (weight.weight)
            array_push(&profile->weights, weight);
    }
    return true;
}

static json_t *describe_body(const struct assembly_body *body)
{
    json_t *lines = json_array();
    array_for_each(line, &body->lines) {
        AUTO_FREE char *address = string_format("%" PRIx64, line->address);
        json_array_append_new(lines, json_pack("[sss?s?iiI]", address, line->text ?: "",
                                               line->callee, line->inlined, line->line,
                                               line->loop_depth, (json_int_t)line->weight));
    }
    return json_pack("{s:s,s:I,s:o}", "title", body->title, "weight", (json_int_t)body->weight,
                     "lines", lines);
}

/* Takes its instructions from `*budget`. */
static json_t *describe_assembly(const struct dataset *dataset, const struct profile *profile,
                                 uint32_t function, size_t *budget)
{
    struct function_set functions = {&catalog_function(&dataset->catalog, function)->id, 1};
    CLEANUP(assembly_listing_deinit)
    struct assembly_listing listing =
        assembly_listing_build(profile, functions, dataset->query->binary_dirs);
    json_t *bodies = json_array();
    const char *note = listing.note;
    array_for_each(body, &listing.bodies) {
        if (body->lines.count > *budget) {
            note = "This file has no room for all of its code; prof -view shows it.";
            break;
        }
        *budget -= body->lines.count;
        json_array_append_new(bodies, describe_body(body));
    }
    return json_pack("{s:o,s:s?}", "bodies", bodies, "note", note);
}

json_t *listings_describe_assembly(struct dataset *dataset, const struct criteria *criteria,
                                   uint32_t function, struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile;
    size_t budget = SIZE_MAX;
    return sum_profile(&profile, criteria, error)
               ? describe_assembly(dataset, &profile, function, &budget)
               : NULL;
}

struct score {
    uint64_t points;
    uint32_t id;
};

static int highest_first(const void *left, const void *right)
{
    const struct score *a = left, *b = right;
    return COMPARE(b->points, a->points) ?: COMPARE(a->id, b->id);
}

static struct score *start_scores(size_t count)
{
    struct score *scores = alloc_zeroed(count, sizeof(struct score));
    for (uint32_t id = 0; id < count; id++)
        scores[id].id = id;
    return scores;
}

/* A file scores for the samples in it, and a little for each that it called. */
static void write_hottest_sources(struct dataset *dataset, struct packet *packet)
{
    const struct catalog *catalog = &dataset->catalog;
    AUTO_FREE struct score *scores = start_scores(catalog->files.count);
    AUTO_FREE uint64_t *called = alloc_zeroed(catalog->stack_count, sizeof(uint64_t));
    for (size_t id = catalog->stack_count; id-- > 0;) {
        uint64_t own = catalog->samples_of_stack[id];
        called[result_stack(catalog->result, id)->caller] += called[id] + own;
        scores[catalog_site(catalog, catalog_leaf_site(catalog, id))->file].points +=
            20 * own + called[id];
    }
    qsort(scores, catalog->files.count, sizeof(*scores), highest_first);

    size_t start = packet->columns.size, i = 0;
    for (; i < catalog->files.count && packet->columns.size - start < MAX_SOURCE_BYTES; i++) {
        AUTO_FREE char *name = string_format("source.%u", scores[i].id);
        listings_write_source(dataset, scores[i].id, name, packet);
    }
    packet_set(packet, "hasAllSources", json_boolean(i == catalog->files.count));
}

static void write_hottest_assembly(struct dataset *dataset, const struct profile *profile,
                                   struct packet *packet)
{
    const struct catalog *catalog = &dataset->catalog;
    AUTO_FREE struct score *scores = start_scores(catalog->functions.count);
    array_for_each(weight, &profile->weights)
        scores[catalog_site(catalog, catalog_leaf_site(catalog, weight->stack))->function].points +=
            weight->weight;
    qsort(scores, catalog->functions.count, sizeof(*scores), highest_first);

    json_t *listings = json_object();
    size_t budget = MAX_INSTRUCTIONS, count = MIN(catalog->functions.count, MAX_ASSEMBLY_FUNCTIONS);
    for (size_t i = 0; i < count && scores[i].points; i++) {
        AUTO_FREE char *key = string_format("%u", scores[i].id);
        json_object_set_new(listings, key,
                            describe_assembly(dataset, profile, scores[i].id, &budget));
    }
    packet_set(packet, "assembly", listings);
}

bool listings_write_hottest(struct dataset *dataset, struct packet *packet, struct error *error)
{
    CLEANUP(criteria_deinit) struct criteria criteria = criteria_of_metric(&dataset->catalog);
    CLEANUP(profile_deinit) struct profile profile;
    if (!sum_profile(&profile, &criteria, error))
        return false;
    write_hottest_sources(dataset, packet);
    write_hottest_assembly(dataset, &profile, packet);
    return true;
}
