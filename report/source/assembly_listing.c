#include "report/source/listing.h"

#include "report/source/code_finder.h"
#include "report/source/loop_name.h"

/* The samples of one stack that ends in the listed function, or in what is inlined into it. */
struct hit {
    const struct found_code *code; /* NULL if it is not known */
    struct frame_row leaf;
    uint32_t host; /* the function whose code it is */
    uint32_t line;
    uint32_t inlined; /* the leaf's function, unless that is the listed one */
    uint64_t weight;
};

struct builder {
    const struct result *result;
    struct function_set functions;
    struct code_finder *finder;
    ARRAY(struct hit) hits;
    uint64_t without_address;
    struct assembly_listing listing;
};

static const char *keep(struct builder *builder, const char *text)
{
    struct string_table *texts = &builder->listing.texts;
    return text ? string_table_at(texts, string_table_intern(texts, text)) : NULL;
}

static const char *name_of(const struct builder *builder, uint32_t function)
{
    return result_string(builder->result, result_function(builder->result, function)->name);
}

/* Another compilation that came to lie at the address may have the same few bits of a number. */
static bool is_code_of(const struct builder *builder, const struct found_code *code, uint32_t host)
{
    const struct function_row *function = result_function(builder->result, host);
    return function->kind != KIND_JAVA ||
           (code->copy->places.count &&
            text_equals(code->copy->places.items[0].location.full_name,
                        result_string(builder->result, function->full_name)));
}

static void add_hit(struct builder *builder, const struct stack_weight *weight)
{
    const struct result *result = builder->result;
    struct hit hit = {.leaf = *result_frame(result, result_stack(result, weight->stack)->frame),
                      .weight = weight->weight};
    bool is_listed = false;
    for (uint32_t at = weight->stack; at; at = result_stack(result, at)->caller) {
        const struct frame_row *frame = result_frame(result, result_stack(result, at)->frame);
        bool is_loop = is_loop_name(name_of(builder, frame->function));
        if (!is_listed && function_set_has(builder->functions, frame->function)) {
            is_listed = true;
            hit.line = frame->line;
        } else if (!is_listed && !hit.inlined && !is_loop) {
            hit.inlined = frame->function;
        }
        hit.host = frame->function;
        if (!frame->inlined && !is_loop)
            break;
    }
    if (!is_listed || !hit.leaf.address) {
        builder->without_address += is_listed ? hit.weight : 0;
        return;
    }
    const struct found_code *code = code_finder_find(builder->finder, &hit.leaf);
    hit.code = code && is_code_of(builder, code, hit.host) ? code : NULL;
    array_push(&builder->hits, hit);
}

static int compare_bodies_of(const struct hit *a, const struct hit *b)
{
    if (a->code || b->code)
        return COMPARE((uintptr_t)a->code, (uintptr_t)b->code);
    if (a->host != b->host)
        return COMPARE(a->host, b->host);
    return a->leaf.tier != b->leaf.tier ? COMPARE(a->leaf.tier, b->leaf.tier)
                                        : COMPARE(a->leaf.compilation, b->leaf.compilation);
}

static int compare_hits(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;
    int order = compare_bodies_of(a, b);
    return order ? order : COMPARE(a->leaf.address, b->leaf.address);
}

static bool is_listed_name(const struct builder *builder, const char *full_name)
{
    for (size_t i = 0; i < builder->functions.count; i++) {
        uint32_t id = result_function(builder->result, builder->functions.ids[i])->full_name;
        if (text_equals(result_string(builder->result, id), full_name))
            return true;
    }
    return false;
}

/* Returns whether the instruction is a part of the listed function. */
static bool place_line(struct builder *builder, const struct code_copy *copy, bool is_own,
                       struct assembly_line *line)
{
    struct code_location chain[MAX_PLACE_DEPTH];
    size_t count = code_copy_chain_at(copy, line->address, chain);
    for (size_t depth = count; depth-- > 0;) {
        if (is_listed_name(builder, chain[depth].full_name) || (is_own && depth == 0)) {
            line->line = chain[depth].line;
            line->inlined = depth + 1 < count ? keep(builder, chain[count - 1].name) : NULL;
            return true;
        }
    }
    return is_own;
}

static void list_code(struct builder *builder, const struct hit *hit, const struct hit *end,
                      struct assembly_body *body)
{
    const struct found_code *code = hit->code;
    bool is_own = function_set_has(builder->functions, hit->host);
    for (size_t i = 0, next = 0; i < code->disassembly.instructions.count; i++) {
        const struct machine_instruction *instruction = &code->disassembly.instructions.items[i];
        struct assembly_line line = {.address = instruction->address};
        for (; hit < end && hit->leaf.address < line.address + instruction->size; hit++)
            line.weight += hit->weight;
        if (!place_line(builder, code->copy, is_own, &line) && !line.weight)
            continue;
        line.follows_gap = i != next;
        next = i + 1;
        line.text = keep(builder, disassembly_text(&code->disassembly, instruction));
        const struct code_call *call = code_copy_call_at(code->copy, line.address);
        line.callee = call ? keep(builder, call->name) : NULL;
        if (instruction->flow != FLOW_CALL && code_copy_holds(code->copy, instruction->target))
            line.jump_target = instruction->target;
        for (uint32_t id = code->loops.innermost[i]; id; id = code->loops.list.items[id].outer)
            line.loop_depth++;
        array_push(&body->lines, line);
    }
}

static void list_addresses(struct builder *builder, const struct hit *first, const struct hit *end,
                           struct assembly_body *body)
{
    for (const struct hit *hit = first; hit < end; hit++) {
        if (hit == first || hit->leaf.address != hit[-1].leaf.address)
            array_push(
                &body->lines,
                (struct assembly_line){
                    .address = hit->leaf.address,
                    .line = hit->line,
                    .inlined = keep(builder, hit->inlined ? name_of(builder, hit->inlined) : NULL),
                });
        body->lines.items[body->lines.count - 1].weight += hit->weight;
    }
}

static char *title_of(const struct builder *builder, const struct hit *hit)
{
    const struct result *result = builder->result;
    const struct function_row *host = result_function(result, hit->host);
    const char *name = result_string(result, host->full_name ? host->full_name : host->name);
    const char *compiler = hit->leaf.tier == TIER_C1   ? "C1"
                           : hit->leaf.tier == TIER_C2 ? "C2"
                                                       : "JIT";
    if (host->kind != KIND_JAVA)
        return string_format("%s in %s", name,
                             result_string(result, result_module(result, hit->leaf.module)->name));
    return hit->code ? string_format("%s compilation %u of %s", compiler,
                                     hit->code->copy->compile_id, name)
                     : string_format("%s compilation of %s", compiler, name);
}

static void add_body(struct builder *builder, const struct hit *first, const struct hit *end)
{
    AUTO_FREE char *title = title_of(builder, first);
    struct assembly_body body = {keep(builder, title),
                                 .function = keep(builder, name_of(builder, first->host))};
    (first->code ? list_code : list_addresses)(builder, first, end, &body);
    array_for_each(line, &body.lines)
        body.weight += line->weight;
    /* None, if all its samples weigh nothing and it has no place for the function. */
    if (body.lines.count)
        array_push(&builder->listing.bodies, body);
}

static int compare_weights(const void *left, const void *right)
{
    const struct assembly_body *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : COMPARE(a->lines.items[0].address, b->lines.items[0].address);
}

static void explain_gaps(struct builder *builder, const struct profile *profile)
{
    static const char *const reasons[KIND_COUNT] = {
        [KIND_NATIVE] = "The result keeps only the hottest code, and no binary with this build id "
                        "is here. Name its folder with -search-dir. ",
        [KIND_JAVA] = "The result keeps only the hottest compilations, so the others show just "
                      "their addresses. ",
        [KIND_KERNEL] = "The kernel's code is not kept, so only its addresses show. ",
        [KIND_STUB] = "The code of stubs is not kept, so only its addresses show. ",
    };
    CLEANUP(buffer_deinit) struct buffer note = {0};
    /* Those without code come first. */
    const struct hit *hit = builder->hits.count ? builder->hits.items : NULL;
    const char *reason =
        hit && !hit->code ? reasons[result_function(builder->result, hit->host)->kind] : NULL;
    buffer_append_text(&note, reason ? reason : "");
    struct cell_scratch scratch;
    if (builder->without_address)
        buffer_printf(
            &note, "%s has no address, as when a method is interpreted. ",
            cell_readable(metric_cell(&profile->metric, builder->without_address), &scratch));
    else if (!hit)
        buffer_append_text(&note, "No sample is in the function's own instructions. ");
    note.size -= note.size > 0;
    builder->listing.note = note.size ? keep(builder, buffer_text(&note)) : NULL;
}

struct assembly_listing assembly_listing_build(const struct profile *profile,
                                               struct function_set functions,
                                               const char *const *search_dirs)
{
    struct builder builder = {profile->result, functions,
                              .finder = code_finder_create(profile->result, search_dirs)};
    string_table_init(&builder.listing.texts);
    array_for_each(weight, &profile->weights)
        add_hit(&builder, weight);
    array_sort(&builder.hits, compare_hits);
    const struct hit *hits = builder.hits.items;
    for (size_t first = 0, end = 0; first < builder.hits.count; first = end) {
        while (end < builder.hits.count && compare_bodies_of(&hits[first], &hits[end]) == 0)
            end++;
        add_body(&builder, hits + first, hits + end);
    }
    array_sort(&builder.listing.bodies, compare_weights);
    explain_gaps(&builder, profile);
    array_deinit(&builder.hits);
    code_finder_destroy(builder.finder);
    return builder.listing;
}

void assembly_listing_deinit(struct assembly_listing *listing)
{
    array_for_each(body, &listing->bodies)
        array_deinit(&body->lines);
    array_deinit(&listing->bodies);
    string_table_deinit(&listing->texts);
}
