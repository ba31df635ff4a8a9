#include "report/source/source_report.h"

#include "report/source/listing.h"

#define IN_FILES (IN_CSV | IN_DATA)

enum {
    LOOP_INDENT = 2,
    MAX_LOOP_INDENTS = 8,
};

/* The report outlives the listing. */
static struct cell kept_text(struct report *report, const char *text)
{
    return text ? cell_text(describer_format(&report->describer, "%s", text)) : EMPTY_CELL;
}

static struct cell weight_cell(const struct profile *profile, uint64_t weight)
{
    return weight ? metric_cell(&profile->metric, weight) : EMPTY_CELL;
}

static struct cell share_cell(const struct profile *profile, uint64_t weight)
{
    return weight ? cell_percent(weight, profile->total) : EMPTY_CELL;
}

static struct cell line_cell(uint32_t number)
{
    return number ? cell_number(CELL_INTEGER, number) : EMPTY_CELL;
}

static struct table *add_table(struct report *report, const char *id, const char *row_id,
                               const struct profile *profile, struct function_set functions)
{
    const struct result *result = profile->result;
    struct table *table = report_add_table(report, id, row_id, NULL);
    table_add_attribute(
        table, "function",
        cell_text(result_string(result, result_function(result, functions.ids[0])->name)));
    report_describe_metric(table, profile);
    return table;
}

static void add_note(struct report *report, const char *note)
{
    if (note)
        report_add_note(report, kept_text(report, note).text);
}

static void add_section(struct report *report, struct table *table, const struct profile *profile,
                        const struct source_section *section)
{
    struct cell file = kept_text(report, section->file),
                origin = kept_text(report, section->origin);
    array_for_each(line, &section->lines) {
        struct cell text = kept_text(report, line->number ? line->text : "[Unknown line]");
        const struct cell cells[] = {
            line_cell(line->number),
            text,
            weight_cell(profile, line->self),
            share_cell(profile, line->self),
            weight_cell(profile, profile->has_stacks ? line->total : 0),
            file,
            origin,
            text,
        };
        struct row *row = table_add_row(table, cells);
        if (line == section->lines.items)
            row->heading = section->origin ? origin.text : file.text;
        row->starts_paragraph = line == section->lines.items
                                    ? table->rows.count > 1
                                    : section->origin && line->number != line[-1].number + 1;
    }
}

static void list_source(struct report *report, const struct profile *profile,
                        const struct query *query, struct function_set functions)
{
    const struct metric *metric = &profile->metric;
    const struct column columns[] = {
        {"number", "Source Line", IN_ALL, .is_key = true, .heading = "Line"},
        {"text", "Source", IN_FILES, .is_key = true},
        {"self", metric->title, .audience = IN_ALL},
        {"percent", describer_format(&report->describer, "%% of %s", metric->title), IN_ALL,
         .heading = "Share"},
        {"total", metric->total_title, .audience = IN_ALL},
        {"file", "Source File", .audience = IN_FILES},
        {"origin", "Source Path", .audience = IN_DATA},
        /* In text, the figures stay together and the long lines come last. */
        {"text", "Source", IN_TEXT, .is_key = true},
    };
    struct table *table = add_table(report, "source", "source-line", profile, functions);
    table_add_columns(table, columns, COUNT_OF(columns));
    if (!report->describer.sources)
        report->describer.sources = source_finder_create(profile->result, query->source_dirs);

    CLEANUP(source_listing_deinit)
    struct source_listing listing =
        source_listing_build(profile, functions, report->describer.sources);
    array_for_each(section, &listing.sections)
        add_section(report, table, profile, section);
    add_note(report, listing.note);
}

static struct cell readable_instruction(struct report *report, const struct assembly_line *line)
{
    if (!line->text)
        return EMPTY_CELL;
    int indent = (int)MIN(line->loop_depth, (uint32_t)MAX_LOOP_INDENTS) * LOOP_INDENT;
    return cell_text(describer_format(&report->describer, "%*s%s%s%s%s", indent, "", line->text,
                                      line->callee ? " <" : "", line->callee ? line->callee : "",
                                      line->callee ? ">" : ""));
}

static void add_body(struct report *report, struct table *table, const struct profile *profile,
                     const struct assembly_body *body)
{
    struct cell title = kept_text(report, body->title);
    struct cell_scratch scratch;
    array_for_each(line, &body->lines) {
        const struct cell cells[] = {
            cell_number(CELL_ADDRESS, line->address),
            line_cell(line->line),
            kept_text(report, line->text),
            weight_cell(profile, line->weight),
            share_cell(profile, line->weight),
            kept_text(report, line->callee),
            readable_instruction(report, line),
            kept_text(report, line->inlined),
            line->text ? cell_number(CELL_INTEGER, line->loop_depth) : EMPTY_CELL,
            title,
        };
        struct row *row = table_add_row(table, cells);
        bool is_first = line == body->lines.items;
        row->starts_paragraph = is_first ? table->rows.count > 1 : line->follows_gap;
        if (is_first)
            row->heading = describer_format(
                &report->describer, "%s: %s", body->title,
                cell_readable(metric_cell(&profile->metric, body->weight), &scratch));
    }
}

static void list_assembly(struct report *report, const struct profile *profile,
                          const struct query *query, struct function_set functions)
{
    const struct metric *metric = &profile->metric;
    const struct column columns[] = {
        {"address", "Address", IN_ALL, .is_key = true},
        {"line", "Source Line", IN_ALL, .heading = "Line"},
        {"text", "Assembly", IN_FILES, .is_key = true},
        {"self", metric->title, .audience = IN_ALL},
        {"percent", describer_format(&report->describer, "%% of %s", metric->title), IN_ALL,
         .heading = "Share"},
        {"callee", "Callee", .audience = IN_FILES},
        {"text", "Assembly", IN_TEXT, .is_key = true},
        {"inlined", "Inlined Function", IN_ALL, .is_optional = true},
        {"loop-depth", "Loop Depth", .audience = IN_FILES},
        {"code", "Code", .audience = IN_FILES},
    };
    struct table *table = add_table(report, "assembly", "instruction", profile, functions);
    table_add_columns(table, columns, COUNT_OF(columns));

    CLEANUP(assembly_listing_deinit)
    struct assembly_listing listing =
        assembly_listing_build(profile, functions, query->binary_dirs);
    array_for_each(body, &listing.bodies)
        add_body(report, table, profile, body);
    add_note(report, listing.note);
}

static bool gather(struct report *report, const struct result *result, const struct query *query,
                   struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile;
    struct function_set functions;
    if (!profile_init(&profile, result, query, error) ||
        !function_set_find(result, query->source_object, &functions, error))
        return false;
    bool is_assembly = grouping_has(&query->grouping, KEY_ADDRESS);
    (is_assembly ? list_assembly : list_source)(report, &profile, query, functions);
    if (!is_assembly && !report->tables.items[0]->rows.count)
        report_add_note(report, "No sample is in this function.");
    report_note_selection(report, query, profile.sample_count, profile.hid_idle_waits);
    free((void *)functions.ids);
    return true;
}

const struct report_type report_source_object = {
    .name = "hotspots",
    .group_keys = KEY_BIT(KEY_SOURCE_LINE) | KEY_BIT(KEY_ADDRESS),
    .by_default = {.keys = {KEY_SOURCE_LINE}, .count = 1},
    .gather = gather,
};
