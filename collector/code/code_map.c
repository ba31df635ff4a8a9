/*
 * Most methods are never sampled, and the HotSpot reader names most of the rest, so a method's
 * record is kept compressed and decoded when it is asked for.
 */
#include "collector/code/code_map.h"

#include "collector/code/packed_store.h"
#include "common/cleanup.h"
#include "common/clock.h"

/* A record comes some time after its code can run: 54 ms at worst in javac. */
#define MAX_RECORD_DELAY_NS NS_PER_S

enum {
    MAX_METHOD_BYTES = 512 << 20,
    MAX_CODE_SIZE = 64 << 20,
    MAX_STUBS = 1 << 18,
    MAX_STUB_NAME_LENGTH = 1024,
};

struct method_record {
    struct code_map *map;
    uint64_t from_ns;
    uint64_t until_ns;
    struct packed_bytes body; /* from the number of methods on */
};

static void destroy_method(void *value)
{
    struct method_record *record = value;
    record->map->method_bytes -= sizeof(*record) + record->body.size;
    packed_store_release(record->map->bodies, record->body);
    free(record);
}

static void release_stub(void *name)
{
    code_name_release(name);
}

void code_map_init(struct code_map *map, struct name_pool *names)
{
    *map = (struct code_map){.names = names, .bodies = NEW(struct packed_store)};
}

void code_map_deinit(struct code_map *map)
{
    range_list_deinit(&map->methods, destroy_method);
    range_list_deinit(&map->stubs, release_stub);
    if (map->bodies)
        packed_store_deinit(map->bodies);
    free(TAKE(map->bodies));
}

static bool is_code_range(uint64_t address, uint64_t size)
{
    return size > 0 && size <= MAX_CODE_SIZE && address + size > address;
}

bool code_map_add_method(struct code_map *map, struct cursor body, uint64_t time_ns)
{
    uint64_t address = cursor_varint(&body), code_size = cursor_varint(&body);
    if (body.failed || !is_code_range(address, code_size) || map->method_bytes > MAX_METHOD_BYTES)
        return false;
    size_t size = cursor_left(&body);
    struct method_record *record = NEW(struct method_record);
    *record =
        (struct method_record){map, time_ns - MIN(time_ns, MAX_RECORD_DELAY_NS), UINT64_MAX,
                               packed_store_add(map->bodies, cursor_bytes(&body, size), size)};

    /* It cannot have been there while what it replaces was. */
    for (size_t i = range_list_search(&map->methods, address);
         i < map->methods.ranges.count && map->methods.ranges.items[i].start < address + code_size;
         i++) {
        const struct method_record *old = map->methods.ranges.items[i].value;
        record->from_ns = MAX(record->from_ns, MIN(old->until_ns, time_ns));
    }
    map->method_bytes += sizeof(*record) + size;
    range_list_replace(&map->methods, (struct range){address, address + code_size, record},
                       destroy_method);
    return true;
}

void code_map_remove_method(struct code_map *map, uint64_t address, uint64_t time_ns)
{
    const struct range *range = range_list_find(&map->methods, address);
    if (range && range->start == address)
        ((struct method_record *)range->value)->until_ns = time_ns;
}

bool code_map_add_stub(struct code_map *map, uint64_t address, uint64_t size, const char *name)
{
    if (!is_code_range(address, size) || map->stubs.ranges.count >= MAX_STUBS ||
        strnlen(name, MAX_STUB_NAME_LENGTH + 1) > MAX_STUB_NAME_LENGTH)
        return size == 0;
    /* A blob is reported as a whole as well as stub by stub, and the finer names are better. */
    size_t first = range_list_search(&map->stubs, address);
    if (first < map->stubs.ranges.count) {
        const struct range *old = &map->stubs.ranges.items[first];
        if (old->start >= address && old->end <= address + size && old->end - old->start < size)
            return true;
    }
    struct code_name *held = code_name_hold(name_pool_get(map->names, KIND_STUB, name));
    range_list_replace(&map->stubs, (struct range){address, address + size, held}, release_stub);
    return true;
}

struct place {
    size_t depth;
    struct {
        uint32_t method;
        uint32_t bytecode;
        uint32_t line;
    } frames[MAX_INLINE_DEPTH]; /* the outermost first */
};

static bool find_place(struct cursor *in, uint64_t code_offset, struct place *place)
{
    place->depth = 0;
    for (uint64_t end = 0; cursor_left(in);) {
        end += cursor_varint(in);
        uint64_t shared = cursor_varint(in), added = cursor_varint(in);
        if (shared > place->depth || added > MAX_INLINE_DEPTH - shared)
            return false;
        for (place->depth = shared; place->depth < shared + added; place->depth++) {
            place->frames[place->depth].method = cursor_varint(in);
            place->frames[place->depth].bytecode = cursor_varint(in);
            place->frames[place->depth].line = cursor_varint(in);
        }
        if (end > code_offset)
            return !in->failed && place->depth > 0;
    }
    return false;
}

static struct java_method_spelling next_spelling(struct cursor *in)
{
    struct java_method_spelling spelling;
    spelling.class_name = cursor_string(in);
    spelling.name = cursor_string(in);
    spelling.signature = cursor_string(in);
    spelling.source_file = cursor_string(in);
    return spelling;
}

static struct code_name *method_name(struct name_pool *names, struct cursor methods, uint32_t index)
{
    struct java_method_spelling spelling = next_spelling(&methods);
    while (index-- > 0 && !methods.failed)
        spelling = next_spelling(&methods);
    size_t length = strlen(spelling.class_name);
    if (methods.failed || length < 3)
        return names->unknown_java;
    /* JVMTI spells a class as `Lname;`. */
    AUTO_FREE char *class_name = string_format("%.*s", (int)length - 2, spelling.class_name + 1);
    spelling.class_name = class_name;
    struct code_name *name = name_pool_get_java(names, &spelling);
    return name ? name : names->unknown_java;
}

bool code_map_resolve(const struct code_map *map, uint64_t address, uint64_t time_ns,
                      struct frame_list *out)
{
    const struct range *range = range_list_find(&map->methods, address);
    const struct method_record *record = range ? range->value : NULL;
    if (!record || time_ns < record->from_ns || time_ns > record->until_ns)
        return false;

    struct cursor in = packed_store_read(map->bodies, record->body);
    uint64_t method_count = cursor_varint(&in);
    struct cursor methods = in;
    for (uint64_t i = 0; i < method_count && !in.failed; i++)
        next_spelling(&in);
    methods.size = in.offset;

    struct place place;
    if (!find_place(&in, address - range->start, &place)) {
        place.depth = 1;
        memset(place.frames, 0, sizeof(place.frames[0]));
    }
    for (size_t i = place.depth; i-- > 0;)
        frame_list_add(out, (struct frame){
                                .name = method_name(map->names, methods, place.frames[i].method),
                                .line = place.frames[i].line,
                                .bytecode = place.frames[i].bytecode,
                                .tier = TIER_COMPILED,
                                .inlined = i > 0,
                            });
    return true;
}
