#include "report/formats/line_notes.h"

#include <ctype.h>
#include <errno.h>

#include "common/lazy/xml.h"
#include "common/text.h"

struct note {
    const char *file;
    uint64_t line;
    char *message;
    size_t rank;
};

struct notes {
    ARRAY(struct note) list;
};

static void notes_deinit(struct notes *notes)
{
    array_for_each(note, &notes->list)
        free(note->message);
    array_deinit(&notes->list);
}

static const struct column *column_named(const struct table *table, const char *id)
{
    array_for_each(column, &table->columns)
        if (column->audience & IN_DATA && text_equals(column->id, id))
            return column;
    return NULL;
}

static struct cell cell_named(const struct table *table, size_t row, const char *id)
{
    const struct column *column = column_named(table, id);
    return column ? table_cells(table, row)[column - table->columns.items] : EMPTY_CELL;
}

static char *message_of(const struct table *table, size_t row)
{
    struct cell_scratch share, amount, function;
    const struct column *self = column_named(table, "self");
    return string_format(
        "%s of %s (%s) in %s", cell_readable(cell_named(table, row, "percent"), &share),
        self ? self->title : "all", cell_readable(cell_named(table, row, "self"), &amount),
        cell_readable(cell_named(table, row, "function"), &function));
}

static struct notes notes_of(const struct report *report)
{
    struct notes notes = {0};
    const struct table *table = report->tables.items[0];
    for (size_t row = 0; row < table->rows.count; row++) {
        struct cell line = cell_named(table, row, "line"), file = cell_named(table, row, "path");
        if (file.type != CELL_TEXT)
            file = cell_named(table, row, "file");
        if (line.type == CELL_INTEGER && file.type == CELL_TEXT)
            array_push(&notes.list,
                       (struct note){file.text, line.number, message_of(table, row), row});
    }
    return notes;
}

static void print_gcc(const struct report *report, UNUSED const struct format_options *options,
                      struct sink *sink)
{
    CLEANUP(notes_deinit) struct notes notes = notes_of(report);
    array_for_each(note, &notes.list) {
        /* CI systems obey lines of a log that start with `::` or `##`. */
        bool is_plain = isalnum((unsigned char)note->file[0]) || strchr("/.", note->file[0]);
        AUTO_FREE char *text = string_format("%s%s:%lu: note: %s\n", is_plain ? "" : "./",
                                             note->file, note->line, note->message);
        sink_text(sink, text);
    }
}

static int compare_by_file(const void *left, const void *right)
{
    const struct note *a = left, *b = right;
    int order = strcmp(a->file, b->file);
    return order ? order : COMPARE(a->rank, b->rank);
}

static bool start_element(xmlTextWriter *writer, const char *name)
{
    return xmlTextWriterStartElement(writer, BAD_CAST name) >= 0;
}

static bool put_attribute(xmlTextWriter *writer, const char *name, const char *value)
{
    return xmlTextWriterWriteAttribute(writer, BAD_CAST name, BAD_CAST value) >= 0;
}

static bool write_checkstyle(xmlTextWriter *writer, const struct notes *notes)
{
    bool is_ok = xmlTextWriterSetIndent(writer, 1) >= 0 &&
                 xmlTextWriterStartDocument(writer, "1.0", "UTF-8", NULL) >= 0 &&
                 start_element(writer, "checkstyle") && put_attribute(writer, "version", "8.0");
    const char *file = NULL;
    array_for_each(note, &notes->list) {
        if (!file || !text_equals(file, note->file))
            is_ok &= (!file || xmlTextWriterEndElement(writer) >= 0) &&
                     start_element(writer, "file") && put_attribute(writer, "name", note->file);
        file = note->file;
        AUTO_FREE char *line = string_format("%lu", note->line);
        is_ok &= start_element(writer, "error") && put_attribute(writer, "line", line) &&
                 put_attribute(writer, "severity", "info") &&
                 put_attribute(writer, "message", note->message) &&
                 put_attribute(writer, "source", "prof.HotLine") &&
                 xmlTextWriterEndElement(writer) >= 0;
    }
    return is_ok && xmlTextWriterEndDocument(writer) >= 0;
}

static void print_checkstyle(const struct report *report,
                             UNUSED const struct format_options *options, struct sink *sink)
{
    CLEANUP(notes_deinit) struct notes notes = notes_of(report);
    array_sort(&notes.list, compare_by_file);
    xmlBuffer *document = xmlBufferCreate();
    xmlTextWriter *writer = document ? xmlNewTextWriterMemory(document, 0) : NULL;
    if (writer && write_checkstyle(writer, &notes))
        sink_write(sink, xmlBufferContent(document), xmlBufferLength(document));
    else
        sink->failure = ENOMEM;
    xmlFreeTextWriter(writer);
    xmlBufferFree(document);
}

const struct format format_gcc = {"gcc", "The hot lines of hotspots, as `file:line: note: ...`.",
                                  IN_DATA, print_gcc};

const struct format format_checkstyle = {
    "checkstyle", "The hot lines of hotspots, as Checkstyle's XML.", IN_DATA, print_checkstyle};

bool line_notes_prepare(const struct format *format, const struct report_type *type,
                        bool has_other_columns, struct query *query, struct error *error)
{
    if (format != &format_gcc && format != &format_checkstyle)
        return true;
    bool is_by_line = query->grouping.count == 0 || grouping_has(&query->grouping, KEY_SOURCE_LINE);
    for (size_t i = 0; i < query->grouping.count; i++)
        is_by_line &=
            query->grouping.keys[i] == KEY_SOURCE_LINE || query->grouping.keys[i] == KEY_FUNCTION;
    if (type != &report_hotspots || !is_by_line || has_other_columns) {
        error_usage(error, "-format %s lists hot lines, and nothing else", format->name);
        return error_hint(error,
                          "use -report hotspots with one result, and no -group-by or -column");
    }
    query->grouping = (struct grouping){.keys = {KEY_SOURCE_LINE, KEY_FUNCTION}, .count = 2};
    return true;
}
