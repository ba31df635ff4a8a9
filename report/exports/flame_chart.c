#include "report/exports/flame_chart.h"

#include <jansson.h>

static void keep_sample(void *context, const struct sample_row *sample)
{
    struct flame_chart *chart = context;
    array_push(&chart->samples,
               (struct chart_sample){sample->time_us, sample->weight, sample->duration_us,
                                     sample->thread, sample->stack, sample->object});
}

static int by_thread_and_time(const void *first, const void *second)
{
    const struct chart_sample *a = first, *b = second;
    return COMPARE(a->thread, b->thread) ?: COMPARE(a->time_us, b->time_us) ?: COMPARE(a->stack, b->stack);
}

static int heaviest_first(const void *first, const void *second)
{
    const struct chart_thread *a = first, *b = second;
    return COMPARE(b->total, a->total) ?: COMPARE(a->id, b->id);
}

bool flame_chart_init(struct flame_chart *chart, struct excerpt *excerpt, struct error *error)
{
    *chart = (struct flame_chart){.result = excerpt->result};
    if (!excerpt_scan(excerpt, keep_sample, chart, error))
        return false;
    array_sort(&chart->samples, by_thread_and_time);
    array_for_each(sample, &chart->samples) {
        if (!chart->threads.count || sample->thread != sample[-1].thread)
            array_push(&chart->threads, (struct chart_thread){sample->thread, .first = sample});
        struct chart_thread *thread = &chart->threads.items[chart->threads.count - 1];
        thread->end = sample + 1;
        thread->total += sample->weight;
    }
    array_sort(&chart->threads, heaviest_first);
    return true;
}

void flame_chart_deinit(struct flame_chart *chart)
{
    array_deinit(&chart->samples);
    array_deinit(&chart->threads);
    array_deinit(&chart->open);
    array_deinit(&chart->ahead);
}

void flame_chart_move(struct flame_chart *chart, uint32_t stack, call_visitor *visit, void *context)
{
    const struct result *result = chart->result;
    chart->ahead.count = 0;
    for (; stack; stack = result_stack(result, stack)->caller)
        array_push(&chart->ahead, result_stack(result, stack)->frame);
    size_t kept = 0;
    while (kept < chart->open.count && chart->ahead.count &&
           frame_function(result, chart->open.items[kept]) ==
               frame_function(result, chart->ahead.items[chart->ahead.count - 1]))
        kept++, chart->ahead.count--;
    while (chart->open.count > kept)
        visit(context, chart->open.items[--chart->open.count], false);
    while (chart->ahead.count) {
        uint32_t frame = chart->ahead.items[--chart->ahead.count];
        array_push(&chart->open, frame);
        visit(context, frame, true);
    }
}

static int append_bytes(const char *bytes, size_t size, void *out)
{
    buffer_append(out, bytes, size);
    return 0;
}

void append_json_string(struct buffer *out, const char *text)
{
    json_t *string = json_string(text);
    if (json_dump_callback(string, append_bytes, out, JSON_ENCODE_ANY) != 0)
        buffer_append_text(out, "\"\"");
    json_decref(string);
}
