#include "report/source/listing.h"

#include "report/source/loop_name.h"
#include "report/source/source_text.h"

struct line_weight {
    uint32_t file;
    uint32_t number;
    uint64_t self;
    uint64_t total;
    size_t counted; /* the last stack that went into the total, from 1 */
};

static void weigh_lines(const struct profile *profile, struct function_set functions,
                        struct row_table *lines, struct row_table *extents)
{
    const struct result *result = profile->result;
    for (size_t i = 0; i < profile->weights.count; i++) {
        const struct stack_weight *weight = &profile->weights.items[i];
        bool is_leaf = true;
        for (uint32_t at = weight->stack; at; at = result_stack(result, at)->caller) {
            uint32_t id = result_stack(result, at)->frame;
            const struct frame_row *frame = result_frame(result, id);
            if (!function_set_has(functions, frame->function)) {
                is_leaf &= is_loop_name(frame_function_name(result, id));
                continue;
            }
            /* The key of all zeroes is row 0, which is why a file's id is kept plus 1. */
            struct line_weight key = {frame_line_file(result, id) + 1, .number = frame->line};
            uint32_t row = row_table_intern(lines, &key);
            struct line_weight *line = row_table_at(lines, row);
            line->self += is_leaf ? weight->weight : 0;
            line->total += line->counted != i + 1 ? weight->weight : 0;
            line->counted = i + 1;
            is_leaf = false;
            if (frame->line && !frame->file)
                row_table_intern(
                    extents, &(struct frame_row){.function = frame->function, .line = frame->line});
        }
    }
}

static int compare_lines(const void *left, const void *right)
{
    const struct line_weight *a = left, *b = right;
    /* Line 0 comes last. */
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->number - 1, b->number - 1);
}

struct builder {
    const struct result *result;
    struct function_set functions;
    struct source_finder *finder;
    struct row_table extents; /* frames with just a function and a line in its own file */
    struct source_listing listing;
};

static const char *keep(struct builder *builder, const char *text)
{
    struct string_table *texts = &builder->listing.texts;
    return string_table_at(texts, string_table_intern(texts, text));
}

static void set_note(struct builder *builder, char *note)
{
    if (!builder->listing.note)
        builder->listing.note = keep(builder, note);
    free(note);
}

static void show_whole_functions(struct builder *builder, uint32_t file, struct source_text *text)
{
    for (size_t i = 0; i < builder->functions.count; i++) {
        uint32_t id = builder->functions.ids[i], first = UINT32_MAX, last = 0;
        const struct function_row *function = result_function(builder->result, id);
        for (size_t row = 1; function->file == file && row < builder->extents.count; row++) {
            const struct frame_row *frame = row_table_at(&builder->extents, row);
            first = frame->function == id ? MIN(first, frame->line) : first;
            last = frame->function == id ? MAX(last, frame->line) : last;
        }
        source_text_show_function(text, result_string(builder->result, function->name), first,
                                  last);
    }
}

static void add_line(struct builder *builder, struct source_section *section,
                     const struct source_text *text, struct line_weight line)
{
    const char *words = source_text_has(text, line.number)
                            ? keep(builder, text->lines.items[line.number - 1].text)
                            : NULL;
    array_push(&section->lines, (struct source_line){line.number, words, line.self, line.total});
}

static void explain_gaps(struct builder *builder, const struct source_section *section,
                         uint32_t last_number, const struct source_text *text)
{
    const struct result *result = builder->result;
    const struct function_row *function = result_function(result, builder->functions.ids[0]);
    const char *module = result_string(result, result_module(result, function->module)->name);
    if (!last_number && function->kind == KIND_NATIVE && text_ends_with(module, " code]"))
        set_note(builder, string_copy("Its runtime reports no line numbers."));
    else if (!last_number)
        set_note(builder, string_copy("The profiled code has no line numbers. Compile it with -g, "
                                      "or name its debug files with -search-dir."));
    else if (!section->origin)
        set_note(builder, string_format("%s was not found. Name its folder or source jar with "
                                        "-source-search-dir.",
                                        *section->file ? section->file : "The source"));
    else if (!source_text_has(text, last_number))
        set_note(builder, string_format("%s has no line %u, so it is not the file that was "
                                        "compiled.",
                                        section->origin, last_number));
}

static struct source_section build_section(struct builder *builder, const struct line_weight *lines,
                                           size_t count)
{
    const struct result *result = builder->result;
    uint32_t file = lines[0].file - 1, last_number = 0;
    bool is_java = result_function(result, builder->functions.ids[0])->kind == KIND_JAVA;
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    const char *origin = source_finder_read(builder->finder, file, is_java, &bytes);
    struct source_section section = {keep(builder, result_string(result, file)),
                                     .origin = origin ? keep(builder, origin) : NULL};

    CLEANUP(source_text_deinit) struct source_text text = source_text_split(&bytes);
    show_whole_functions(builder, file, &text);
    for (size_t i = 0; i < count; i++) {
        source_text_show_around(&text, lines[i].number);
        last_number = MAX(last_number, lines[i].number);
    }
    size_t next = 0;
    for (uint32_t number = 1; source_text_has(&text, number); number++)
        if (next < count && lines[next].number == number)
            add_line(builder, &section, &text, lines[next++]);
        else if (text.lines.items[number - 1].is_shown)
            add_line(builder, &section, &text, (struct line_weight){.number = number});
    while (next < count)
        add_line(builder, &section, &text, lines[next++]);
    explain_gaps(builder, &section, last_number, &text);
    return section;
}

struct source_listing source_listing_build(const struct profile *profile,
                                           struct function_set functions,
                                           struct source_finder *finder)
{
    struct builder builder = {profile->result, functions, .finder = finder};
    string_table_init(&builder.listing.texts);
    row_table_init(&builder.extents, sizeof(struct frame_row), sizeof(struct frame_row));
    CLEANUP(row_table_deinit) struct row_table weights;
    row_table_init(&weights, sizeof(struct line_weight), offsetof(struct line_weight, self));
    weigh_lines(profile, functions, &weights, &builder.extents);

    struct line_weight *lines = weights.rows;
    qsort(lines + 1, weights.count - 1, sizeof(*lines), compare_lines);
    __auto_type sections = &builder.listing.sections;
    for (size_t first = 1, end = 1; first < weights.count; first = end) {
        while (end < weights.count && lines[end].file == lines[first].file)
            end++;
        bool is_own =
            lines[first].file - 1 == result_function(profile->result, *functions.ids)->file;
        size_t index = is_own ? 0 : sections->count;
        array_splice(sections, index, 0, 1);
        sections->items[index] = build_section(&builder, lines + first, end - first);
    }
    row_table_deinit(&builder.extents);
    return builder.listing;
}

void source_listing_deinit(struct source_listing *listing)
{
    array_for_each(section, &listing->sections)
        array_deinit(&section->lines);
    array_deinit(&listing->sections);
    string_table_deinit(&listing->texts);
}
