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
    ARRAY(uint32_t) last_ids[STACK_SLOTS]; /* of a stack's callers, from its root */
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
        array_deinit(&namer->last_ids[i]);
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
static size_t add_named_frames(struct frame_namer *namer, const struct frame *frames, size_t count,
                               uint32_t ids[static FRAME_RUN])
{
    struct frame_row rows[FRAME_RUN];
    size_t run = 0;
    for (; run < MIN(count, COUNT_OF(rows)) && frames[count - 1 - run].kind == FRAME_NAMED; run++)
        rows[run] = row_of(namer, &frames[count - 1 - run]);
    result_writer_add_frames(namer->writer, rows, run, ids);
    return run;
}

static uint32_t push(struct frame_namer *namer, uint32_t caller, uint32_t frame_id)
{
    return result_writer_add(namer->writer, TABLE_STACKS, &(struct stack_row){caller, frame_id});
}

/* Sets `unnamed` to the flag that the frame gives a sample whose leaf it is. */
static uint32_t push_address(struct frame_namer *namer, uint32_t stack, const struct frame *frame,
                             uint32_t *unnamed)
{
    bool is_kernel = frame->kind == FRAME_KERNEL;
    const struct named_address *named =
        is_kernel ? name_kernel_address(namer, frame->address)
                  : name_native_address(namer, frame->binary, frame->address);
    for (uint32_t i = 0; i < named->count; i++)
        stack = push(namer, stack, named->frame_ids[i]);
    if (!named->has_symbol)
        *unnamed = SAMPLE_BIT(is_kernel ? SAMPLE_UNNAMED_KERNEL : SAMPLE_UNNAMED_NATIVE);
    return stack;
}

uint32_t frame_namer_add_stack(struct frame_namer *namer, const struct frame *frames,
                               struct stack_news news, uint32_t *flags)
{
    __auto_type last = &namer->last_ids[news.slot];
    last->count = news.shared;
    for (size_t i = 0; i < news.count; i++)
        __builtin_prefetch(frames[i].name);

    uint32_t stack = news.shared ? last->items[news.shared - 1] : 0, unnamed = 0;
    uint32_t ids[FRAME_RUN];
    for (size_t i = news.count, next = 0, run = 0; i-- > 0;) {
        if (next == run && frames[i].kind == FRAME_NAMED) {
            run = add_named_frames(namer, frames, i + 1, ids);
            next = 0;
        }
        unnamed = 0;
        stack = next < run ? push(namer, stack, ids[next++])
                           : push_address(namer, stack, &frames[i], &unnamed);
        if (last->count < MAX_SHARED_FRAMES)
            array_push(last, stack);
    }
    *flags |= unnamed;
    return stack;
}
