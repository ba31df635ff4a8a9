#include "report/imports/pprof_tables.h"

#include "common/text.h"
#include "native/function_name.h"
#include "result/limits.h"

enum {
    MAX_LINES_PER_LOCATION = 1024,
    MAX_ENTRY_SIZE = 64 << 10,
    STEPS_PER_DEMANGLED_BYTE = 8,
};

struct entry {
    struct cursor message;
    /* Of a location, once it was used: its frames, the innermost first. */
    size_t first_frame;
    size_t frame_count;
    /* Of a function: its id in the module that it was last used in. */
    const char *module;
    uint32_t function;
};

static void add_entry(struct pprof_tables *tables, struct map *table, struct cursor message)
{
    struct entry *entry = NEW(struct entry);
    entry->message = message;
    import_keep(&tables->import->budget, sizeof(*entry) + BYTES_PER_ENTRY);
    tables->is_damaged |= message.size > MAX_ENTRY_SIZE;
    free(map_put(table, protobuf_value(message, PPROF_ID), entry));
}

static void add_string(struct pprof_tables *tables, struct cursor bytes)
{
    int length = (int)MIN(bytes.size, (size_t)MAX_STRING_SIZE);
    import_keep(&tables->import->budget, length + BYTES_PER_ENTRY);
    array_push(&tables->strings,
               string_format("%.*s", length, bytes.data ? (const char *)bytes.data : ""));
}

bool pprof_tables_init(struct pprof_tables *tables, struct cursor profile, struct import *import,
                       struct error *error)
{
    *tables = (struct pprof_tables){.import = import};
    for (struct protobuf_field field; protobuf_next(&profile, &field);) {
        if (field.number == PPROF_STRING)
            add_string(tables, field.bytes);
        else if (field.number == PPROF_MAPPING)
            add_entry(tables, &tables->mappings, field.bytes);
        else if (field.number == PPROF_LOCATION)
            add_entry(tables, &tables->locations, field.bytes);
        else if (field.number == PPROF_FUNCTION)
            add_entry(tables, &tables->functions, field.bytes);
        if (!import_budget_check(&import->budget, error))
            return false;
    }
    if (profile.failed || !tables->strings.count)
        return error_set(error,
                         "it starts as a pprof profile, but is cut short or damaged at byte "
                         "%zu of %zu",
                         profile.offset, profile.size);
    return true;
}

void pprof_tables_deinit(struct pprof_tables *tables)
{
    array_for_each(string, &tables->strings)
        free(*string);
    array_deinit(&tables->strings);
    array_deinit(&tables->frames);
    map_deinit_values(&tables->mappings);
    map_deinit_values(&tables->locations);
    map_deinit_values(&tables->functions);
}

const char *pprof_string_at(struct pprof_tables *tables, uint64_t index)
{
    tables->is_damaged |= index >= tables->strings.count;
    return index < tables->strings.count ? tables->strings.items[index] : "";
}

const char *pprof_string(struct pprof_tables *tables, struct cursor message, uint64_t number)
{
    return pprof_string_at(tables, protobuf_value(message, number));
}

/* The entry whose id is in a field of `from`; NULL for id 0. */
static struct entry *follow(struct pprof_tables *tables, struct cursor from, uint64_t number,
                            const struct map *table)
{
    uint64_t id = protobuf_value(from, number);
    struct entry *entry = map_get(table, id);
    tables->is_damaged |= id && !entry;
    import_spend(&tables->import->budget, entry ? STEPS_PER_FIELD * entry->message.size : 0);
    return entry;
}

static void classify(struct imported_frame *frame)
{
    if (text_equals(frame->module, MODULE_INTERPRETED_JAVA)) {
        frame->kind = KIND_JAVA;
        frame->row.tier = TIER_INTERPRETED;
    } else if (text_equals(frame->module, MODULE_COMPILED_JAVA)) {
        frame->kind = KIND_JAVA;
        frame->row.tier = TIER_COMPILED;
    } else if (text_equals(frame->module, MODULE_DYNAMIC_CODE)) {
        frame->kind = KIND_STUB;
    } else if (text_equals(frame->module, MODULE_KERNEL) ||
               text_starts_with(frame->module, "[kernel")) {
        frame->kind = KIND_KERNEL;
        frame->module = MODULE_KERNEL;
    }
}

static uint32_t add_function(struct import *import, struct imported_frame frame)
{
    const char *symbol = frame.full_name[0] ? frame.full_name : frame.name;
    CLEANUP(function_name_deinit) struct function_name demangled = {0};
    if (function_name_from_symbol(&demangled, symbol)) {
        frame.name = text_equals(frame.name, symbol) ? buffer_text(&demangled.name) : frame.name;
        frame.full_name = buffer_text(&demangled.full_name);
    }
    /* The capacity also counts a name that grew too long, and was dropped. */
    import_spend(&import->budget,
                 STEPS_PER_DEMANGLED_BYTE * (strlen(symbol) + demangled.full_name.capacity));
    return import_function(import, &frame);
}

static uint32_t add_line(struct pprof_tables *tables, const char *module, struct cursor line,
                         bool is_inlined)
{
    struct entry none = {0};
    struct entry *function = follow(tables, line, PPROF_LINE_FUNCTION, &tables->functions) ?: &none;
    struct imported_frame frame = {
        .name = pprof_string(tables, function->message, PPROF_FUNCTION_NAME),
        .full_name = pprof_string(tables, function->message, PPROF_FUNCTION_SYSTEM_NAME),
        .file = pprof_string(tables, function->message, PPROF_FUNCTION_FILE),
        .module = module,
        .row = {.line = MAX((int32_t)protobuf_value(line, PPROF_LINE_NUMBER), 0),
                .inlined = is_inlined},
    };
    if (!frame.name[0])
        frame.name = frame.full_name;
    classify(&frame);
    if (function->module != module) {
        function->module = module;
        function->function = add_function(tables->import, frame);
    }
    frame.row.function = function->function;
    return import_frame(tables->import, &frame);
}

static void add_frames(struct pprof_tables *tables, struct entry *location)
{
    struct cursor message = location->message, lines[MAX_LINES_PER_LOCATION];
    const struct entry *mapping =
        follow(tables, message, PPROF_LOCATION_MAPPING, &tables->mappings);
    const char *module =
        pprof_string(tables, mapping ? mapping->message : (struct cursor){0}, PPROF_MAPPING_FILE);
    size_t count = 0;
    for (struct protobuf_field field; count < COUNT_OF(lines) && protobuf_next(&message, &field);)
        if (field.number == PPROF_LOCATION_LINE)
            lines[count++] = field.bytes;
    tables->is_damaged |= message.failed || count == COUNT_OF(lines);
    if (count == 0) {
        lines[count++] = (struct cursor){0};
        tables->unnamed_locations++;
    }
    location->first_frame = tables->frames.count;
    location->frame_count = count;
    for (size_t i = 0; i < count; i++) {
        uint32_t frame = import_budget_holds(&tables->import->budget)
                             ? add_line(tables, module, lines[i], i + 1 < count)
                             : 0;
        array_push(&tables->frames, frame);
    }
}

void pprof_push_location(struct pprof_tables *tables, struct imported_stack *stack, uint64_t id)
{
    struct entry *location = map_get(&tables->locations, id);
    tables->is_damaged |= !location;
    if (!location || !import_budget_holds(&tables->import->budget))
        return;
    if (!location->frame_count)
        add_frames(tables, location);
    for (size_t i = location->frame_count; i-- > 0;)
        import_push(tables->import, stack, tables->frames.items[location->first_frame + i]);
}
