/*
 * Chrome's trace events, which Perfetto reads. Samples of time become nested slices on their
 * thread's track, and any others instants. Tasks and pauses get tracks of their own, since they do
 * not nest with calls.
 */
#include <inttypes.h>

#include "common/clock.h"
#include "common/map.h"
#include "report/exports/export.h"
#include "report/exports/flame_chart.h"

enum {
    FIRST_UNUSED_TID = 1 << 22
};

struct writer {
    struct excerpt *excerpt;
    struct sink *sink;
    struct buffer text;
    uint32_t *tid_of_thread; /* 0 until it is described */
    struct map tids, pids;   /* those in use */
    uint32_t process, tid;   /* of the events to come */
    uint64_t now_ns;
    uint64_t begun_ns; /* the last call */
    const char *separator;
};

static void put_text(struct writer *writer, const char *before, const char *text)
{
    buffer_append_text(&writer->text, before);
    append_json_string(&writer->text, text);
}

static void begin_event(struct writer *writer, char phase, const char *name)
{
    buffer_printf(
        &writer->text, "%s{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03" PRIu64,
        writer->separator, phase, result_process(writer->excerpt->result, writer->process)->pid,
        writer->tid, writer->now_ns / NS_PER_US, writer->now_ns % NS_PER_US);
    put_text(writer, ",\"name\":", name);
    writer->separator = ",\n";
}

static void end_event(struct writer *writer, const char *ending)
{
    buffer_append_text(&writer->text, ending);
    sink_write(writer->sink, writer->text.data, writer->text.size);
    writer->text.size = 0;
}

static void write_name(struct writer *writer, const char *what, const char *name)
{
    begin_event(writer, 'M', what);
    put_text(writer, ",\"args\":{\"name\":", name);
    end_event(writer, "}}");
}

/* Two threads may have had one id, at other times or on other machines. */
static void enter_thread(struct writer *writer, uint32_t thread)
{
    const struct result *result = writer->excerpt->result;
    const struct thread_row *row = result_thread(result, thread);
    uint32_t *tid = &writer->tid_of_thread[thread];
    bool is_new = !*tid;
    if (is_new)
        *tid = row->tid && !map_put(&writer->tids, row->tid, writer) ? row->tid
                                                                     : FIRST_UNUSED_TID + thread;
    writer->process = row->process;
    writer->tid = *tid;
    writer->now_ns = 0;
    if (!is_new)
        return;
    if (map_put(&writer->pids, row->process, writer) == NULL)
        write_name(writer, "process_name", process_name(result, row->process));
    if (excerpt_thread_name(writer->excerpt, thread)[0])
        write_name(writer, "thread_name", excerpt_thread_name(writer->excerpt, thread));
}

/*
 * Calls end a nanosecond early. speedscope pairs an end with a begin of the same name and time,
 * whatever their order, and then gets the nesting wrong.
 */
static void write_call(void *context, uint32_t frame, bool begins)
{
    struct writer *writer = context;
    uint64_t now_ns = writer->now_ns;
    if (begins)
        writer->begun_ns = now_ns;
    else if (now_ns > writer->begun_ns)
        writer->now_ns--;
    begin_event(writer, begins ? 'B' : 'E', excerpt_function(writer->excerpt, frame));
    end_event(writer, "}");
    writer->now_ns = now_ns;
}

/* A slice is as long as its sample weighs, so one that would overlap or nearly touch is moved. */
static void write_slices(struct writer *writer, struct flame_chart *chart,
                         const struct chart_thread *thread)
{
    for (const struct chart_sample *sample = thread->first; sample < thread->end; sample++) {
        uint64_t start_ns = sample->time_us * NS_PER_US;
        uint64_t length_ns = sample->weight;
        /* A wait that was sampled weighs more than it lasted. */
        if (sample->duration_us && sample->duration_us < sample->weight / NS_PER_US)
            length_ns = sample->duration_us * NS_PER_US;
        if (start_ns > writer->now_ns + (sample->duration_us ? 0 : length_ns / 2)) {
            flame_chart_move(chart, 0, write_call, writer);
            writer->now_ns = start_ns;
        }
        flame_chart_move(chart, sample->stack, write_call, writer);
        writer->now_ns += length_ns;
    }
    flame_chart_move(chart, 0, write_call, writer);
}

static void write_instant(struct writer *writer, const struct chart_sample *sample)
{
    const struct result *result = writer->excerpt->result;
    writer->now_ns = sample->time_us * NS_PER_US;
    begin_event(writer, 'i',
                excerpt_function(writer->excerpt, result_stack(result, sample->stack)->frame));
    put_text(writer, ",\"s\":\"t\",\"args\":{", writer->excerpt->selection.metric.name);
    buffer_printf(&writer->text, ":%" PRIu64, sample->weight);
    if (sample->object)
        put_text(writer, ",\"object\":", result_string(result, sample->object));
    buffer_append_text(&writer->text, ",\"stack\":[");
    for (uint32_t stack = sample->stack; stack; stack = result_stack(result, stack)->caller)
        put_text(writer, stack == sample->stack ? "" : ",",
                 excerpt_function(writer->excerpt, result_stack(result, stack)->frame));
    end_event(writer, "]}}");
}

static void write_span(struct writer *writer, const struct span_row *span, uint32_t id)
{
    static const char *const categories[SPAN_KIND_COUNT] = {
        [SPAN_PAUSE] = "paused",      [SPAN_MARK] = "mark",           [SPAN_TASK] = "task",
        [SPAN_GC_PAUSE] = "gc-pause", [SPAN_SAFEPOINT] = "safepoint",
    };
    const char *category = categories[span->kind] ?: "span";
    const char *name = span->name ? result_string(writer->excerpt->result, span->name) : category;
    writer->process = span->process;
    writer->tid = 0;
    if (span->thread)
        enter_thread(writer, span->thread);
    writer->now_ns = span->time_us * NS_PER_US;
    if (span->kind == SPAN_MARK) {
        begin_event(writer, 'i', name);
        end_event(writer, ",\"cat\":\"mark\",\"s\":\"g\"}");
        return;
    }
    /* Spans with one id nest on one track, as a thread's tasks do. */
    for (const char *phase = "be"; *phase; phase++) {
        begin_event(writer, *phase, name);
        buffer_printf(&writer->text, ",\"cat\":\"%s\",\"id\":%u", category,
                      span->thread ? writer->tid : id);
        end_event(writer, "}");
        writer->now_ns += span->duration_us * NS_PER_US;
    }
}

/* Events at one time are read in the order of the file, so an outer span comes first. */
static int outermost_first(const void *first, const void *second)
{
    const struct span_row *a = first, *b = second;
    return COMPARE(a->time_us, b->time_us) ?: COMPARE(b->duration_us, a->duration_us);
}

static void write_spans(struct writer *writer)
{
    ARRAY(struct span_row) spans = {0};
    for (uint32_t id = 1; id < result_row_count(writer->excerpt->result, TABLE_SPANS); id++) {
        struct span_row span;
        if (excerpt_take_span(writer->excerpt, id, &span))
            array_push(&spans, span);
    }
    array_sort(&spans, outermost_first);
    for (size_t i = 0; i < spans.count; i++)
        write_span(writer, &spans.items[i], i);
    array_deinit(&spans);
}

static bool write_trace(const struct result *result, const struct query *query, struct sink *sink,
                        struct error *error)
{
    CLEANUP(excerpt_deinit) struct excerpt excerpt;
    CLEANUP(flame_chart_deinit) struct flame_chart chart = {0};
    if (!excerpt_init(&excerpt, result, query, error) || !flame_chart_init(&chart, &excerpt, error))
        return false;
    AUTO_FREE uint32_t *tids = alloc_zeroed(result_row_count(result, TABLE_THREADS), sizeof(*tids));
    struct writer writer = {&excerpt, sink, .tid_of_thread = tids, .separator = "\n"};

    sink_text(sink, "{\"traceEvents\":[");
    array_for_each(thread, &chart.threads) {
        enter_thread(&writer, thread->id);
        if (excerpt.selection.metric.type == CELL_SECONDS)
            write_slices(&writer, &chart, thread);
        else
            for (const struct chart_sample *sample = thread->first; sample < thread->end; sample++)
                write_instant(&writer, sample);
    }
    write_spans(&writer);
    put_text(&writer, "],\n\"otherData\":{\"command\":", excerpt_title(&excerpt));
    put_text(&writer, ",\"metric\":", excerpt.selection.metric.name);
    buffer_append_text(&writer.text, ",\"labels\":{");
    array_for_each(label, &excerpt.labels) {
        put_text(&writer, label == excerpt.labels.items ? "" : ",", label->key);
        put_text(&writer, ":", label->value);
    }
    end_event(&writer, "}}}\n");
    buffer_deinit(&writer.text);
    map_deinit(&writer.tids);
    map_deinit(&writer.pids);
    return true;
}

const struct export_format export_trace = {
    .name = "trace",
    .help = "A timeline with tasks and marks, for Perfetto and chrome://tracing.",
    .write = write_trace,
};
