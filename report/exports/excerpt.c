#include "report/exports/excerpt.h"

#include "common/map.h"
#include "common/text.h"
#include "result/vocabulary.h"

static void find_labels(struct excerpt *excerpt)
{
    const struct result *result = excerpt->result;
    struct map seen = {0};
    for (size_t id = 1; id < result_row_count(result, TABLE_FACTS); id++) {
        const struct fact_row *fact = RESULT_ROW(result, TABLE_FACTS, fact_row, id);
        const char *key = result_string(result, fact->key);
        if (!fact->process && text_starts_with(key, FACT_LABEL_PREFIX) &&
            !map_put(&seen, fact->key, excerpt))
            array_push(&excerpt->labels, (struct label){key + strlen(FACT_LABEL_PREFIX),
                                                        result_fact(result, 0, key) ?: ""});
    }
    map_deinit(&seen);
}

bool excerpt_init(struct excerpt *excerpt, const struct result *result, const struct query *query,
                  struct error *error)
{
    *excerpt = (struct excerpt){.result = result};
    bool is_selected = selection_init(&excerpt->selection, result, query, error);
    describer_init(&excerpt->describer, result);
    find_labels(excerpt);
    excerpt->has_samples = alloc_zeroed(result_row_count(result, TABLE_THREADS), sizeof(bool));
    array_for_each(part, &result->parts)
        excerpt->end_us = MAX(excerpt->end_us, part->end_us);
    return is_selected;
}

void excerpt_deinit(struct excerpt *excerpt)
{
    selection_deinit(&excerpt->selection);
    describer_deinit(&excerpt->describer);
    array_deinit(&excerpt->labels);
    free(excerpt->has_samples);
}

struct scan {
    struct excerpt *excerpt;
    excerpt_visitor *visit;
    void *context;
};

static void visit_batch(void *context, const struct sample_row *samples, size_t count)
{
    const struct scan *scan = context;
    for (const struct sample_row *sample = samples; sample < samples + count; sample++) {
        if (!sample->weight)
            continue;
        scan->excerpt->has_samples[sample->thread] = true;
        scan->visit(scan->context, sample);
    }
}

bool excerpt_scan(struct excerpt *excerpt, excerpt_visitor *visit, void *context,
                  struct error *error)
{
    return selection_scan(&excerpt->selection, visit_batch, &(struct scan){excerpt, visit, context},
                          error);
}

bool excerpt_take_span(const struct excerpt *excerpt, uint32_t id, struct span_row *span)
{
    const struct query *query = excerpt->selection.query;
    *span = *result_span(excerpt->result, id);
    uint64_t end_us = span->time_us + span->duration_us, until_us = query->until_us ?: UINT64_MAX;
    if (end_us < query->from_us || span->time_us >= until_us ||
        (query->filters.count && span->thread && !excerpt->has_samples[span->thread]))
        return false;
    span->time_us = MAX(span->time_us, query->from_us);
    span->duration_us = MIN(end_us, until_us) - span->time_us;
    return true;
}

const char *excerpt_text(struct excerpt *excerpt, enum field field, struct subject subject)
{
    struct cell_scratch scratch;
    struct cell cell = field_cell(&excerpt->describer, field, subject);
    return describer_format(&excerpt->describer, "%s", cell_exact(cell, &scratch));
}

const char *excerpt_function(struct excerpt *excerpt, uint32_t frame)
{
    return field_cell(&excerpt->describer, FIELD_FUNCTION_LABEL, (struct subject){.frame = frame})
        .text;
}

const char *excerpt_thread_name(const struct excerpt *excerpt, uint32_t thread)
{
    return result_string(excerpt->result, result_thread_name(excerpt->result, thread)->name);
}

const char *excerpt_title(const struct excerpt *excerpt)
{
    return result_fact(excerpt->result, 0, FACT_COMMAND) ?: "prof";
}
