/* The documents that report/report.xsd describes. */
#include <errno.h>

#include "common/lazy/xml.h"
#include "report/formats/format.h"

struct xml {
    xmlTextWriter *writer;
    struct sink *sink;
};

/* Never fails, or libxml2 would print a message of its own. The sink remembers instead. */
static int write_to_sink(void *sink, const char *bytes, int size)
{
    sink_write(sink, bytes, size);
    return size;
}

static void check(struct xml *xml, int status)
{
    if (status < 0 && !xml->sink->failure)
        xml->sink->failure = ENOMEM;
}

static void start_element(struct xml *xml, const char *name)
{
    check(xml, xmlTextWriterStartElement(xml->writer, BAD_CAST name));
}

static void end_element(struct xml *xml)
{
    check(xml, xmlTextWriterEndElement(xml->writer));
}

static void put_attribute(struct xml *xml, const char *name, struct cell value)
{
    struct cell_scratch scratch;
    if (value.type != CELL_EMPTY)
        check(xml, xmlTextWriterWriteAttribute(xml->writer, BAD_CAST name,
                                               BAD_CAST cell_exact(value, &scratch)));
}

static void start_row(struct xml *xml, const struct table *table, size_t row)
{
    start_element(xml, table->row_id);
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].audience & IN_DATA)
            put_attribute(xml, table->columns.items[i].id, table_cells(table, row)[i]);
}

static void print_table(struct xml *xml, const struct table *table)
{
    start_element(xml, table->id);
    array_for_each(attribute, &table->attributes)
        put_attribute(xml, attribute->id, attribute->value);
    for (size_t index = 0; index < table->rows.count && !xml->sink->failure; index++) {
        const struct row *row = &table->rows.items[index];
        start_row(xml, table, index);
        for (size_t i = 0; i < row->detail_count; i++) {
            start_row(xml, table->details, row->first_detail + i);
            end_element(xml);
        }
        end_element(xml);
    }
    end_element(xml);
}

static void print(const struct report *report, UNUSED const struct format_options *options,
                  struct sink *sink)
{
    xmlOutputBuffer *output = xmlOutputBufferCreateIO(write_to_sink, NULL, sink, NULL);
    struct xml xml = {output ? xmlNewTextWriter(output) : NULL, sink};
    if (!xml.writer) {
        xmlOutputBufferClose(output);
        sink->failure = ENOMEM;
        return;
    }
    check(&xml, xmlTextWriterSetIndent(xml.writer, 1));
    check(&xml, xmlTextWriterSetIndentString(xml.writer, BAD_CAST "  "));
    check(&xml, xmlTextWriterStartDocument(xml.writer, "1.0", "UTF-8", NULL));
    start_element(&xml, "prof-report");
    put_attribute(&xml, "version", cell_number(CELL_INTEGER, DOCUMENT_VERSION));
    put_attribute(&xml, "report", cell_text(report->type->name));
    put_attribute(&xml, "note", cell_text(report->note));
    array_for_each(table, &report->tables)
        print_table(&xml, *table);
    check(&xml, xmlTextWriterEndDocument(xml.writer));
    xmlFreeTextWriter(xml.writer);
}

const struct format format_xml = {"xml", "XML that is valid against share/prof/report.xsd.",
                                  IN_DATA, print};
