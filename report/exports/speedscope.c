/* speedscope's own JSON: a profile for each thread, whose axis is the metric so far. */
#include <inttypes.h>

#include "report/exports/export.h"
#include "report/exports/flame_chart.h"

struct shared_frame {
    uint32_t frame;
    uint32_t line; /* the lowest that was seen, since a function's own is not known */
};

struct writer {
    struct excerpt *excerpt;
    struct sink *sink;
    struct buffer text;
    uint32_t *index_of_function; /* plus 1 */
    ARRAY(struct shared_frame) frames;
    uint64_t position;
    const char *separator;
};

static void flush(struct writer *writer)
{
    sink_write(writer->sink, writer->text.data, writer->text.size);
    writer->text.size = 0;
}

static void write_event(void *context, uint32_t frame_id, bool begins)
{
    struct writer *writer = context;
    const struct frame_row *frame = result_frame(writer->excerpt->result, frame_id);
    uint32_t *index = &writer->index_of_function[frame->function];
    if (!*index) {
        array_push(&writer->frames, (struct shared_frame){.frame = frame_id});
        *index = writer->frames.count;
    }
    struct shared_frame *shared = &writer->frames.items[*index - 1];
    if (frame->line && !frame->file && (!shared->line || frame->line < shared->line))
        shared->line = frame->line;
    buffer_printf(&writer->text, "%s{\"type\":\"%c\",\"frame\":%u,\"at\":%" PRIu64 "}",
                  writer->separator, begins ? 'O' : 'C', *index - 1, writer->position);
    writer->separator = ",\n";
    flush(writer);
}

static void write_thread(struct writer *writer, struct flame_chart *chart,
                         const struct chart_thread *thread)
{
    struct excerpt *excerpt = writer->excerpt;
    enum cell_type type = excerpt->selection.metric.type;
    struct subject subject = {.thread = thread->id};
    AUTO_FREE char *name = string_format("%s in %s", excerpt_text(excerpt, FIELD_THREAD, subject),
                                         excerpt_text(excerpt, FIELD_PROCESS, subject));
    buffer_append_text(&writer->text, "{\"type\":\"evented\",\"name\":");
    append_json_string(&writer->text, name);
    buffer_printf(&writer->text,
                  ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"events\":[",
                  type == CELL_SECONDS ? "nanoseconds"
                  : type == CELL_BYTES ? "bytes"
                                       : "none",
                  thread->total);
    writer->position = 0;
    writer->separator = "\n";
    for (const struct chart_sample *sample = thread->first; sample < thread->end; sample++) {
        flame_chart_move(chart, sample->stack, write_event, writer);
        writer->position += sample->weight;
    }
    flame_chart_move(chart, 0, write_event, writer);
    buffer_append_text(&writer->text, "]}");
}

static void write_frames(struct writer *writer)
{
    const struct result *result = writer->excerpt->result;
    array_for_each(shared, &writer->frames) {
        buffer_printf(&writer->text, "%s\n{\"name\":", shared == writer->frames.items ? "" : ",");
        append_json_string(&writer->text, excerpt_function(writer->excerpt, shared->frame));
        uint32_t file = frame_function(result, shared->frame)->file;
        if (file) {
            buffer_append_text(&writer->text, ",\"file\":");
            append_json_string(&writer->text, result_string(result, file));
        }
        if (shared->line)
            buffer_printf(&writer->text, ",\"line\":%u", shared->line);
        buffer_append_byte(&writer->text, '}');
        flush(writer);
    }
}

static bool write_speedscope(const struct result *result, const struct query *query,
                             struct sink *sink, struct error *error)
{
    CLEANUP(excerpt_deinit) struct excerpt excerpt;
    CLEANUP(flame_chart_deinit) struct flame_chart chart = {0};
    if (!excerpt_init(&excerpt, result, query, error) || !flame_chart_init(&chart, &excerpt, error))
        return false;
    AUTO_FREE uint32_t *indexes =
        alloc_zeroed(result_row_count(result, TABLE_FUNCTIONS), sizeof(uint32_t));
    struct writer writer = {&excerpt, sink, .index_of_function = indexes};

    CLEANUP(buffer_deinit) struct buffer name = {0};
    buffer_printf(&name, "%s: %s", excerpt.selection.metric.title, excerpt_title(&excerpt));
    array_for_each(label, &excerpt.labels)
        buffer_printf(&name, " [%s=%s]", label->key, label->value);
    /* speedscope knows its format by this text, and never fetches it. */
    buffer_append_text(&writer.text,
                       "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                       "\"exporter\":\"prof@" PROF_VERSION "\",\"name\":");
    append_json_string(&writer.text, buffer_text(&name));
    buffer_append_text(&writer.text, ",\"activeProfileIndex\":0,\"profiles\":[");
    array_for_each(thread, &chart.threads) {
        buffer_append_text(&writer.text, thread == chart.threads.items ? "\n" : ",\n");
        write_thread(&writer, &chart, thread);
    }
    buffer_append_text(&writer.text, "],\n\"shared\":{\"frames\":[");
    write_frames(&writer);
    buffer_append_text(&writer.text, "]}}\n");
    flush(&writer);
    buffer_deinit(&writer.text);
    array_deinit(&writer.frames);
    return true;
}

const struct export_format export_speedscope = {
    .name = "speedscope",
    .help = "A flame chart of each thread, for speedscope.",
    .write = write_speedscope,
};
