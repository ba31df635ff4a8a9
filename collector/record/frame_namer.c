#include "collector/record/frame_namer.h"

#include "common/text.h"
#include "native/kernel_symbols.h"
#include "result/named_address.h"

struct binary_names {
    struct elf_image *image;
    struct symbolizer *symbolizer;
    uint64_t segment;
    struct map addresses;
};

enum {
    KNOWN_STACKS = 256,
    MAX_KNOWN_FRAMES = 1024
};

/* A thread's last stack, from its root. Its next one mostly starts the same. */
struct known_stack {
    ARRAY(struct known_frame {
        struct frame frame;
        uint32_t stack_id;
    }) frames;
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
    struct known_stack last[KNOWN_STACKS];
    uint32_t newest_stack;
};

struct frame_namer *frame_namer_create(void)
{
    return NEW(struct frame_namer);
}

void frame_namer_forget_frames(struct frame_namer *namer)
{
    for (size_t i = 0; i < KNOWN_STACKS; i++)
        array_deinit(&namer->last[i].frames);
}

void frame_namer_destroy(struct frame_namer *namer)
{
    if (namer->kernel_symbols)
        kernel_symbols_destroy(namer->kernel_symbols);
    map_deinit_values(&namer->kernel_addresses);
    frame_namer_forget_frames(namer);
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
    frame_namer_forget_frames(namer);
    namer->newest_stack = namer->name_count = namer->newest_name_id = 0;
    map_deinit_values(&namer->kernel_addresses);
    namer->compiled_module = add_module(writer, MODULE_COMPILED_JAVA, NULL, NULL);
    namer->interpreted_module = add_module(writer, MODULE_INTERPRETED_JAVA, NULL, NULL);
    namer->stub_module = add_module(writer, MODULE_DYNAMIC_CODE, NULL, NULL);
}

void frame_namer_expect_kernel(struct frame_namer *namer)
{
    if (!namer->kernel_symbols)
        namer->kernel_symbols = kernel_symbols_create("/proc/kallsyms");
}

static const struct named_address *name_kernel_address(struct frame_namer *namer, uint64_t address)
{
    struct named_address *named = map_get(&namer->kernel_addresses, address);
    if (named)
        return named;
    frame_namer_expect_kernel(namer);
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
    debug_file_search_also(names->image, folders);
    names->symbolizer =
        symbolizer_create(names->image, &(struct debug_search){binary->path, binary->root_fd});
    return names;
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
    }
    struct named_address *named = map_get(&names->addresses, vaddr);
    if (named)
        return named;
    const struct native_location *locations = NULL;
    size_t count = names->symbolizer ? symbolizer_resolve(names->symbolizer, vaddr, &locations) : 0;
    uint32_t module = add_file_module(namer->writer, binary->path,
                                      names->image ? elf_image_build_id(names->image) : NULL);
    named = named_address_create(&namer->adder, KIND_NATIVE, module, vaddr, locations, count);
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

static uint32_t add_named_frame(struct frame_namer *namer, const struct frame *frame,
                                uint32_t function)
{
    enum function_kind kind = frame->name->kind;
    uint32_t java_module =
        frame->tier == TIER_INTERPRETED ? namer->interpreted_module : namer->compiled_module;
    return result_writer_add(
        namer->writer, TABLE_FRAMES,
        &(struct frame_row){
            .address = frame->address,
            .function = function,
            .module = kind == KIND_JAVA ? java_module : module_of(namer, frame->name),
            .line = frame->line,
            .bytecode = frame->bytecode,
            .compilation = stored_compilation(frame->compilation),
            .tier = frame->tier,
            .inlined = frame->inlined,
        });
}

static uint32_t push(struct frame_namer *namer, uint32_t caller, uint32_t frame_id)
{
    struct stack_row row = {caller, frame_id};
    /* The newest stack has no callee yet, so there is none to look for. */
    uint32_t stack = caller && caller == namer->newest_stack
                         ? result_writer_add_new(namer->writer, TABLE_STACKS, &row)
                         : result_writer_add(namer->writer, TABLE_STACKS, &row);
    namer->newest_stack = MAX(namer->newest_stack, stack);
    return stack;
}

static bool is_same(const struct frame *a, const struct frame *b)
{
    return a->name == b->name && a->address == b->address && a->line == b->line &&
           a->bytecode == b->bytecode && a->kind == b->kind && a->tier == b->tier &&
           a->inlined == b->inlined && a->compilation == b->compilation;
}

/* Sets `unnamed` to the flag that the frame gives a sample whose leaf it is. */
static uint32_t push_frame(struct frame_namer *namer, uint32_t stack, const struct frame *frame,
                           uint32_t *unnamed)
{
    *unnamed = 0;
    if (frame->kind == FRAME_NAMED)
        return push(namer, stack, add_named_frame(namer, frame, function_of(namer, frame->name)));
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

uint32_t frame_namer_add_stack(struct frame_namer *namer, uint32_t thread,
                               const struct frame *frames, size_t count, uint32_t *flags)
{
    struct known_stack *last = &namer->last[thread % KNOWN_STACKS];
    size_t shared = 0;
    /* Never the leaf, which may add a flag. */
    while (shared + 1 < count && shared < last->frames.count &&
           is_same(&last->frames.items[shared].frame, &frames[count - 1 - shared]))
        shared++;
    last->frames.count = shared;
    for (size_t i = 0; i < count - shared; i++)
        __builtin_prefetch(frames[i].name);

    uint32_t stack = shared ? last->frames.items[shared - 1].stack_id : 0, unnamed = 0;
    for (size_t i = count - shared; i-- > 0;) {
        stack = push_frame(namer, stack, &frames[i], &unnamed);
        if (last->frames.count < MAX_KNOWN_FRAMES)
            array_push(&last->frames, (struct known_frame){frames[i], stack});
    }
    *flags |= unnamed;
    return stack;
}
