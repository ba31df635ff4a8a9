#include "collector/jit/jit_map.h"

enum {
    MAX_MAP_BYTES = 256 << 20,
    MAX_CODE_SIZE = 256 << 20,
    MAX_WAITING = 1 << 16,
};

static void destroy_code(void *value)
{
    struct jit_code *code = value;
    if (!code)
        return;
    code->map->bytes -= code->bytes;
    code_name_release(code->name);
    free(code);
}

void jit_map_init(struct jit_map *map, struct name_pool *names)
{
    *map = (struct jit_map){.names = names};
}

void jit_map_deinit(struct jit_map *map)
{
    for (size_t i = map->next_waiting; i < map->waiting.count; i++)
        destroy_code(map->waiting.items[i].range.value);
    array_deinit(&map->waiting);
    range_tree_deinit(&map->code, destroy_code);
}

static struct jit_code *take_code(struct jit_map *map, uint64_t address)
{
    const struct range *range = range_tree_find(&map->code, address);
    if (!range || range->start != address)
        return NULL;
    map->replacements++;
    return range_tree_take(&map->code, range);
}

static void apply(struct jit_map *map, struct jit_change change)
{
    if (!change.range.value)
        change.range.value = take_code(map, change.old_address);
    struct jit_code *code = change.range.value;
    if (code && range_tree_replace(&map->code, change.range, destroy_code)) {
        code->sure_from_ns = change.time_ns ? change.time_ns : map->read_ns;
        map->replacements++;
    }
}

static void advance(struct jit_map *map, uint64_t time_ns)
{
    while (map->next_waiting < map->waiting.count &&
           (map->waiting.items[map->next_waiting].time_ns <= time_ns ||
            map->waiting.count - map->next_waiting > MAX_WAITING))
        apply(map, map->waiting.items[map->next_waiting++]);
    if (map->next_waiting > map->waiting.count / 2) {
        array_splice(&map->waiting, 0, map->next_waiting, 0);
        map->next_waiting = 0;
    }
}

static void submit(struct jit_map *map, struct jit_change change)
{
    /* A time to come is on some other clock. */
    if (change.time_ns > map->read_ns)
        change.time_ns = 0;
    array_push(&map->waiting, change);
    advance(map, 0);
}

static bool is_code_range(uint64_t address, uint64_t size)
{
    return size > 0 && size <= MAX_CODE_SIZE && address + size > address;
}

static size_t text_size(struct cursor text)
{
    return MIN(cursor_left(&text), (size_t)MAX_JIT_TEXT_SIZE);
}

/* `*next` is in zeroed memory. */
static const char *place_text(char **next, struct cursor text)
{
    char *start = *next;
    size_t size = text_size(text);
    cursor_copy(&text, start, size);
    *next += size + 1;
    return start;
}

static int compare_lines(const void *first, const void *second)
{
    const struct jit_line *a = first, *b = second;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->line, b->line);
}

void jit_map_add(struct jit_map *map, const struct jit_report *report)
{
    size_t line_count = report->lines ? report->lines->lines.count : 0;
    size_t bytes = sizeof(struct jit_code) + line_count * sizeof(struct jit_line) +
                   text_size(report->spelling) + text_size(report->file) +
                   text_size(report->module) + 3;
    if (!is_code_range(report->address, report->size) || !text_size(report->spelling) ||
        map->bytes + bytes > MAX_MAP_BYTES)
        return;
    struct jit_code *code = alloc_zeroed(1, bytes);
    *code = (struct jit_code){.map = map, .bytes = bytes, .line_count = line_count};
    map->bytes += bytes;
    if (line_count) {
        memcpy(code->lines, report->lines->lines.items, line_count * sizeof(struct jit_line));
        qsort(code->lines, line_count, sizeof(struct jit_line), compare_lines);
    }
    char *next = (char *)(code->lines + line_count);
    code->spelling = place_text(&next, report->spelling);
    code->file = place_text(&next, report->file);
    code->module = place_text(&next, report->module);
    code->runtime = jit_runtime_of(code->spelling);
    submit(map,
           (struct jit_change){report->time_ns,
                               .range = {report->address, report->address + report->size, code}});
}

void jit_map_move(struct jit_map *map, uint64_t old_address, uint64_t address, uint64_t size,
                  uint64_t time_ns)
{
    if (is_code_range(address, size))
        submit(map, (struct jit_change){time_ns, {address, address + size, NULL}, old_address});
}

const struct range *jit_map_find(struct jit_map *map, uint64_t address, uint64_t time_ns)
{
    advance(map, time_ns);
    return range_tree_find(&map->code, address);
}

struct code_name *jit_code_name(struct jit_code *code)
{
    if (!code->name)
        code->name = code_name_hold(jit_name_get(code->map->names, code->spelling, code->file,
                                                 code->module, &code->first_line));
    return code->name;
}

uint32_t jit_code_line(struct jit_code *code, uint64_t offset)
{
    size_t low = 0, high = code->line_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (code->lines[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    jit_code_name(code);
    return low ? code->lines[low - 1].line : code->first_line;
}
