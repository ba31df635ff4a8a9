#include "result/named_address.h"

#include "common/alloc.h"
#include "common/text.h"

uint32_t row_adder_function(const struct row_adder *adder, enum function_kind kind, uint32_t module,
                            const struct native_function *function)
{
    struct function_row row = {
        .kind = kind, .module = module, .start_address = function->start_vaddr};
    row.name = adder->string(adder->context, function->name);
    row.full_name = adder->string(adder->context, function->full_name);
    row.file = adder->string(adder->context, function->file);
    /* Static functions may share a name, and without a file only their addresses differ. */
    row.variant = kind == KIND_NATIVE && !row.file ? (uint32_t)function->start_vaddr : 0;
    return adder->row(adder->context, TABLE_FUNCTIONS, &row);
}

struct named_address *named_address_create(const struct row_adder *adder, enum function_kind kind,
                                           uint32_t module, uint64_t address,
                                           const struct native_location *locations, size_t count)
{
    static const struct native_location unknown = {
        .function = {.name = FUNCTION_UNKNOWN, .full_name = FUNCTION_UNKNOWN}};
    if (count == 0)
        locations = &unknown, count = 1;
    struct named_address *named =
        alloc_zeroed(1, sizeof(*named) + count * sizeof(*named->frame_ids));
    named->has_symbol = locations[0].function.has_symbol;
    named->count = count;
    for (size_t i = 0; i < count; i++) {
        const struct native_location *location = &locations[count - 1 - i];
        struct frame_row frame = {
            .address = address, .module = module, .line = location->line, .inlined = i > 0};
        frame.function = row_adder_function(adder, kind, module, &location->function);
        if (location->line && !text_equals(location->file, location->function.file))
            frame.file = adder->string(adder->context, location->file);
        named->frame_ids[i] = adder->row(adder->context, TABLE_FRAMES, &frame);
    }
    return named;
}
