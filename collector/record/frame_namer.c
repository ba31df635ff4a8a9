#include "collector/record/frame_namer.h"

#include "common/hash.h"
#include "common/text.h"
#include "result/named_address.h"

struct binary_names {
    struct elf_image *image;
    struct symbolizer *symbolizer;
    uint64_t file_hash;
    uint64_t segment;
    uint32_t module; /* in that segment */
    struct map addresses;
};

enum {
    FRAME_RUN = 32
};

struct frame_namer {
    struct result_writer *writer;
    struct row_adder adder;
    const struct debug_folders *debug_folders;
    uint64_t segment;
    uint32_t compiled_module, interpreted_module, stub_module;
    uint32_t name_count, newest_name_id;
    struct kernel_symbols *kernel_symbols;
    struct map kernel_addresses;
    ARRAY(struct written_stack) callers[STACK_SLOTS]; /* of a slot's last stack, from its root */

    /* The new part of the stack in hand, from its root. A native frame can make several rows. */
    ARRAY(uint32_t) frame_ids;
    ARRAY(uint32_t) frame_ends; /* by frame: how many of those rows there are so far */
    ARRAY(struct written_stack) stacks;
};

struct frame_namer *frame_namer_create(void)
{
    return NEW(struct frame_namer);
}

void frame_namer_destroy(struct frame_namer *namer)
{
    if (namer->kernel_symbols)
        kernel_symbols_destroy(namer->kernel_symbols);
    map_deinit_values(&namer->kernel_addresses);
    for (size_t i = 0; i < STACK_SLOTS; i++)
        array_deinit(&namer->callers[i]);
    array_deinit(&namer->frame_ids);
    array_deinit(&namer->frame_ends);
    array_deinit(&namer->stacks);
    free(namer);
}

static uint32_t add_module(struct result_writer *writer, const char *name, const char *path,
                           const char *build_id)
{
    struct module_row module = {.name = result_writer_string(writer, name)};
    module.path = result_writer_string(writer, path);
    module.build_id = result_writer_string(writer, build_id);
    return result_writer_add(writer, TABLE_MODULES, &module);
}

void frame_namer_search_also(struct frame_namer *namer, const struct debug_folders *folders)
{
    namer->debug_folders = folders;
}

static uint32_t add_string(void *writer, const char *text)
{
    return result_writer_string(writer, text);
}

static uint32_t add_row(void *writer, enum table_id table, const void *row)
{
    return result_writer_add(writer, table, row);
}

uint32_t add_file_module(struct result_writer *writer, const char *path, const char *build_id)
{
    return add_module(writer, path_base_name(path), path, build_id);
}

void frame_namer_begin_segment(struct frame_namer *namer, struct result_writer *writer)
{
    namer->writer = writer;
    namer->adder = (struct row_adder){add_string, add_row, writer};
    namer->segment++;
    namer->name_count = namer->newest_name_id = 0;
    map_deinit_values(&namer->kernel_addresses);
    namer->compiled_module = add_module(writer, MODULE_COMPILED_JAVA, NULL, NULL);
    namer->interpreted_module = add_module(writer, MODULE_INTERPRETED_JAVA, NULL, NULL);
    namer->stub_module = add_module(writer, MODULE_DYNAMIC_CODE, NULL, NULL);
}

void frame_namer_adopt_kernel_symbols(struct frame_namer *namer, struct kernel_symbols *symbols)
{
    namer->kernel_symbols = symbols;
}

static const struct named_address *name_kernel_address(struct frame_namer *namer, uint64_t address)
{
    struct named_address *named = map_get(&namer->kernel_addresses, address);
    if (named)
        return named;
    if (!namer->kernel_symbols)
        namer->kernel_symbols = kernel_symbols_create(KERNEL_SYMBOLS_PATH);
    struct kernel_symbol symbol = {0};
    bool found = kernel_symbols_find(namer->kernel_symbols, address, &symbol);
    struct native_location location = {
        .function = {symbol.name, symbol.name, "", symbol.start_address, true}};
    uint32_t module = add_module(namer->writer, found ? symbol.module : MODULE_KERNEL, NULL, NULL);
    named = named_address_create(&namer->adder, KIND_KERNEL, module, address, &location, found);
    map_put(&namer->kernel_addresses, address, named);
    return named;
}

static struct binary_names *binary_names_create(const struct binary *binary,
                                                const struct debug_folders *folders)
{
    struct binary_names *names = NEW(struct binary_names);
    names->image = binary_create_image(binary);
    if (!names->image)
        return names;
    const char *build_id = elf_image_build_id(names->image);
    names->file_hash = hash_word(hash_bytes(binary->path, strlen(binary->path))) ^
                       hash_bytes(build_id, strlen(build_id));
    debug_file_search_also(names->image, folders);
    names->symbolizer =
        symbolizer_create(names->image, &(struct debug_search){binary->path, binary->root_fd});
    return names;
}

uint64_t binary_file_hash(const struct binary *binary)
{
    return binary->names->file_hash;
}

struct symbolizer *binary_symbolizer(const struct binary *binary, struct elf_image **image)
{
    *image = binary->names->image;
    return binary->names->symbolizer;
}

void binary_names_destroy(struct binary_names *names)
{
    if (names->symbolizer)
        symbolizer_destroy(names->symbolizer);
    if (names->image)
        elf_image_destroy(names->image);
    map_deinit_values(&names->addresses);
    free(names);
}

static const struct named_address *name_native_address(struct frame_namer *namer,
                                                       struct binary *binary, uint64_t vaddr)
{
    if (!binary->names)
        binary->names = binary_names_create(binary, namer->debug_folders);
    struct binary_names *names = binary->names;
    if (names->segment != namer->segment) {
        map_deinit_values(&names->addresses);
        names->segment = namer->segment;
        names->module = add_file_module(namer->writer, binary->path,
                                        names->image ? elf_image_build_id(names->image) : NULL);
    }
    struct named_address *named = map_get(&names->addresses, vaddr);
    if (named)
        return named;
    const struct native_location *locations = NULL;
    size_t count = names->symbolizer ? symbolizer_resolve(names->symbolizer, vaddr, &locations) : 0;
    named =
        named_address_create(&namer->adder, KIND_NATIVE, names->module, vaddr, locations, count);
    map_put(&names->addresses, vaddr, named);
    return named;
}

/* Java methods and markers have none. */
static uint32_t module_of(struct frame_namer *namer, const struct code_name *name)
{
    if (name->module[0])
        return add_module(namer->writer, name->module, NULL, NULL);
    return name->kind == KIND_STUB ? namer->stub_module : 0;
}

static uint32_t function_of(struct frame_namer *namer, struct code_name *name)
{
    if (name->segment != namer->segment) {
        name->segment = namer->segment;
        name->function_id = row_adder_function(
            &namer->adder, name->kind, module_of(namer, name),
            &(struct native_function){name->name, name->full_name, name->file, 0, true});
        namer->name_count += name->function_id > namer->newest_name_id;
        namer->newest_name_id = MAX(namer->newest_name_id, name->function_id);
    }
    return name->function_id;
}

size_t frame_namer_name_count(const struct frame_namer *namer)
{
    return namer->name_count;
}

static struct frame_row row_of(struct frame_namer *namer, const struct frame *frame)
{
    uint32_t function = function_of(namer, frame->name);
    uint32_t java_module =
        frame->tier == TIER_INTERPRETED ? namer->interpreted_module : namer->compiled_module;
    return (struct frame_row){
        .address = frame->address,
        .function = function,
        .module = frame->name->kind == KIND_JAVA ? java_module : module_of(namer, frame->name),
        .line = frame->line,
        .bytecode = frame->bytecode,
        .compilation = stored_compilation(frame->compilation),
        .tier = frame->tier,
        .inlined = frame->inlined,
    };
}

/* Of the outermost of `count` frames, as far as they have names. Returns how many. */
static size_t add_named_frames(struct frame_namer *namer, const struct frame *frames, size_t count)
{
    struct frame_row rows[FRAME_RUN];
    size_t run = 0, first = namer->frame_ids.count;
    for (; run < MIN(count, COUNT_OF(rows)) && frames[count - 1 - run].kind == FRAME_NAMED; run++) {
        rows[run] = row_of(namer, &frames[count - 1 - run]);
        array_push(&namer->frame_ends, first + run + 1);
    }
    array_splice(&namer->frame_ids, first, 0, run);
    result_writer_add_frames(namer->writer, rows, run, namer->frame_ids.items + first);
    return run;
}

/* Returns the flag that the frame gives a sample whose leaf it is. */
static uint32_t add_address(struct frame_namer *namer, const struct frame *frame)
{
    bool is_kernel = frame->kind == FRAME_KERNEL;
    const struct named_address *named =
        is_kernel ? name_kernel_address(namer, frame->address)
                  : name_native_address(namer, frame->binary, frame->address);
    for (uint32_t i = 0; i < named->count; i++)
        array_push(&namer->frame_ids, named->frame_ids[i]);
    array_push(&namer->frame_ends, namer->frame_ids.count);
    return named->has_symbol
               ? 0
               : SAMPLE_BIT(is_kernel ? SAMPLE_UNNAMED_KERNEL : SAMPLE_UNNAMED_NATIVE);
}

static void prefetch_names(const struct frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (frames[i].kind == FRAME_NAMED)
            __builtin_prefetch(frames[i].name);
        else if (frames[i].kind == FRAME_NATIVE && frames[i].binary->names)
            map_prefetch_slot(&frames[i].binary->names->addresses, frames[i].address);
}

uint32_t frame_namer_add_stack(struct frame_namer *namer, const struct frame *frames,
                               struct stack_news news, uint32_t *flags)
{
    prefetch_names(frames, news.count);
    namer->frame_ids.count = namer->frame_ends.count = 0;
    for (size_t left = news.count; left > 0;) {
        if (frames[left - 1].kind == FRAME_NAMED) {
            left -= add_named_frames(namer, frames, left);
        } else {
            uint32_t unnamed = add_address(namer, &frames[--left]);
            *flags |= left == 0 ? unnamed : 0;
        }
    }

    __auto_type callers = &namer->callers[news.slot];
    callers->count = news.shared;
    struct written_stack stack =
        news.shared ? callers->items[news.shared - 1] : (struct written_stack){0};
    array_reserve(&namer->stacks, namer->frame_ids.count);
    result_writer_add_callees(namer->writer, stack, namer->frame_ids.items, namer->frame_ids.count,
                              namer->stacks.items);
    array_for_each(end, &namer->frame_ends) {
        stack = namer->stacks.items[*end - 1];
        if (callers->count < MAX_SHARED_FRAMES)
            array_push(callers, stack);
    }
    return stack.id;
}
