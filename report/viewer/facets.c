#include "report/viewer/facets.h"

static const struct {
    const char *name;
    enum field field;
} definitions[FACET_COUNT] = {
    [FACET_MODULE] = {"module", FIELD_MODULE},
    [FACET_PACKAGE] = {"java-package", FIELD_PACKAGE},
    [FACET_CLASS] = {"class", FIELD_CLASS},
    [FACET_SOURCE_FILE] = {"source-file", FIELD_SOURCE_FILE},
    [FACET_TIER] = {"tier", FIELD_TIER},
    [FACET_THREAD] = {"thread", FIELD_THREAD_NAME},
    [FACET_THREAD_KIND] = {"thread-kind", FIELD_THREAD_KIND},
    [FACET_PROCESS] = {"process", FIELD_PROCESS},
    [FACET_RANK] = {"rank", FIELD_RANK},
    [FACET_CONTAINER] = {"container", FIELD_CONTAINER},
    [FACET_TASK] = {"task", FIELD_TASK},
    [FACET_OBJECT] = {"object", FIELD_SYNC_OBJECT},
    [FACET_WAIT_KIND] = {"wait-kind", FIELD_WAIT_KIND},
    [FACET_HOLDER] = {"holder", FIELD_HOLDER},
    [FACET_ACTIVITY] = {"activity", FIELD_NONE},
    [FACET_METRIC] = {"metric", FIELD_NONE},
};

static const char *const activity_names[ACTIVITY_COUNT] = {
    [ACTIVITY_JAVA] = "Java",     [ACTIVITY_JIT] = "JIT compiler", [ACTIVITY_GC] = "GC",
    [ACTIVITY_NATIVE] = "Native", [ACTIVITY_KERNEL] = "Kernel",
};

const char *facet_name(enum facet_id facet)
{
    return definitions[facet].name;
}

static const char *describe(struct catalog *catalog, enum facet_id facet, struct subject subject)
{
    struct cell cell = field_cell(&catalog->describer, definitions[facet].field, subject);
    return cell.type == CELL_TEXT ? cell.text : FUNCTION_UNKNOWN;
}

/* Ids recur from host to host, so the rank is part of the label. */
static const char *add_ids(struct catalog *catalog, enum facet_id facet, uint32_t id,
                           const char *name, bool omits_ids)
{
    const struct thread_row *thread = result_thread(catalog->result, id);
    const char *rank = process_rank(catalog->result, thread->process);
    struct describer *describer = &catalog->describer;
    if (facet == FACET_PROCESS && rank)
        name = describer_format(describer, "Rank %s: %s", rank, name);
    if (omits_ids)
        return facet == FACET_PROCESS ? describer_format(describer, "%s (any PID)", name) : name;
    if (facet == FACET_PROCESS)
        return describer_format(describer, "%s (PID: %u)", name,
                                result_process(catalog->result, thread->process)->pid);
    return describer_format(describer, "%s (TID: %u%s%s)", name, thread->tid, rank ? ", rank " : "",
                            rank ?: "");
}

static const char *describe_class(struct catalog *catalog, enum facet_id facet, uint32_t id,
                                  bool omits_ids)
{
    const struct sample_class *class = catalog_class(catalog, id);
    if (facet == FACET_ACTIVITY)
        return activity_names[class->activity];
    if (facet == FACET_METRIC)
        return result_string(catalog->result, result_metric(catalog->result, class->metric)->name);
    const char *name = describe(catalog, facet, (struct subject){0, class->thread, class->traits});
    bool has_ids = facet == FACET_THREAD || facet == FACET_PROCESS;
    return has_ids ? add_ids(catalog, facet, class->thread, name, omits_ids) : name;
}

static size_t member_count(const struct catalog *catalog, enum facet_id facet)
{
    return facet_is_of_sites(facet) ? catalog->sites.count : catalog->classes.count;
}

void facets_init(struct facets *facets, struct catalog *catalog, bool omits_ids)
{
    string_table_init(&facets->labels);
    for (enum facet_id facet = 0; facet < FACET_COUNT; facet++) {
        size_t count = member_count(catalog, facet);
        facets->label_of[facet] = alloc_zeroed(count, sizeof(uint32_t));
        for (uint32_t id = 0; id < count; id++) {
            const char *label =
                facet_is_of_sites(facet)
                    ? describe(catalog, facet,
                               subject_in_scope(SCOPE_FRAME, catalog_site(catalog, id)->frame))
                    : describe_class(catalog, facet, id, omits_ids);
            facets->label_of[facet][id] = string_table_intern(&facets->labels, label);
        }
    }
}

void facets_deinit(struct facets *facets)
{
    string_table_deinit(&facets->labels);
    for (enum facet_id facet = 0; facet < FACET_COUNT; facet++)
        free(facets->label_of[facet]);
}

void facets_write(const struct facets *facets, const struct catalog *catalog, struct packet *packet)
{
    json_t *labels = json_array(), *list = json_array();
    array_for_each(label, &facets->labels.strings)
        json_array_append_new(labels, json_string(*label));
    for (enum facet_id facet = 0; facet < FACET_COUNT; facet++) {
        json_array_append_new(list, json_pack("{s:s,s:b}", "name", definitions[facet].name,
                                              "isOfSites", facet_is_of_sites(facet)));
        packet_column(packet, definitions[facet].name);
        for (size_t id = 0; id < member_count(catalog, facet); id++)
            packet_put(packet, facets->label_of[facet][id]);
    }
    packet_set(packet, "labels", labels);
    packet_set(packet, "facets", list);
}
