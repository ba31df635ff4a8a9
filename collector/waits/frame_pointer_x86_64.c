/*
 * Until a function saves rbp, the register holds what the first function that uses it put there.
 * That function's prologue says how far above its sp this is. Only a frame that has grown since
 * needs a search, and its locals may hold old return addresses: so the one that is found must
 * follow a call of this very function, or be where the JVM left Java.
 */
#include "collector/waits/frame_pointer.h"

#include "collector/unwind/native_step.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_PROLOGUE_SIZE = 256,
    MAX_NATIVE_FRAMES = 256,
};

/* The bytes that the prologue puts below rbp. */
static bool measure_prologue(const struct frame_pointer_search *search, uint64_t start,
                             uint64_t *size)
{
    uint8_t code[MAX_PROLOGUE_SIZE];
    size_t length = address_space_read_code(&search->process->space, start, code, sizeof(code));
    bool has_frame = false;
    *size = 0;
    for (size_t at = 0; at < length;) {
        struct instruction next =
            decoder_decode(search->decoder, code + at, length - at, start + at);
        bool is_from_sp = next.operation == OP_SET && next.source == REGISTER_SP;
        if (next.operation == OP_STOP)
            break;
        /* A loop that touches each page of a large frame. */
        if (has_frame && next.operation == OP_BRANCH && next.value < start + at)
            return false;
        if (!has_frame)
            has_frame = is_from_sp && next.target == REGISTER_FP && !next.value;
        else if (next.operation == OP_PUSH)
            *size += WORD;
        else if (is_from_sp && next.target == REGISTER_SP && (int64_t)next.value < 0)
            *size -= next.value;
        else if (next.operation != OP_OTHER && next.operation != OP_COMPARE &&
                 next.operation != OP_SET && next.operation != OP_LOAD &&
                 next.operation != OP_STORE)
            break;
        else if (next.operation == OP_OTHER && next.clobbers & REGISTER_BIT(REGISTER_SP))
            return false;
        at += next.size;
    }
    return has_frame;
}

static bool is_return_address(struct process *process, uint64_t address)
{
    struct hotspot *jvm = process->jvm.reader;
    return jvm && hotspot_contains(jvm, address)
               ? hotspot_is_return_address(jvm, address)
               : native_is_return_address(&process->space, address);
}

static bool follows_call_of(struct process *process, uint64_t address, uint64_t function)
{
    uint8_t code[CALL_SITE_SIZE];
    uint64_t target;
    return range_list_find(&process->space.mappings, address) &&
           address_space_read_code(&process->space, address - sizeof(code), code, sizeof(code)) ==
               sizeof(code) &&
           call_precedes(code, address, &target) && target == function;
}

static uint32_t find_in_frame(const struct frame_pointer_search *search,
                              const struct mapping *mapping, const struct registers *frame,
                              struct raw_sample *sample)
{
    uint64_t vaddr = frame->value[REGISTER_PC] - !frame->interrupted - mapping->load_bias;
    uint64_t start = binary_symbols_function_start(search->symbols, mapping->binary, vaddr);
    if (!start)
        return 0;
    start += mapping->load_bias;
    uint64_t size, word;
    bool has_prologue = measure_prologue(search, start, &size);
    uint64_t lowest = frame->value[REGISTER_SP] + size;
    for (uint64_t fp = lowest;
         fp - lowest < MAX_FRAME_SIZE && stack_copy_read(&sample->stack, fp + WORD, &word);
         fp += WORD) {
        bool is_expected = has_prologue && fp == lowest;
        bool is_checked = fp + 2 * sizeof(fp) == search->blocker->java_sp
                              ? is_return_address(search->process, word)
                              : follows_call_of(search->process, word, start);
        if (is_checked || (is_expected && is_return_address(search->process, word))) {
            register_set(&sample->registers, REGISTER_FP, fp);
            return is_expected && is_checked ? 0 : SAMPLE_BIT(SAMPLE_SCANNED);
        }
    }
    return 0;
}

uint32_t frame_pointer_recover(const struct frame_pointer_search *search, struct raw_sample *sample)
{
    struct registers frame = sample->registers;
    for (int i = 0; i < MAX_NATIVE_FRAMES && !register_is_known(&frame, REGISTER_FP); i++) {
        const struct mapping *mapping = address_space_find(
            &search->process->space, frame.value[REGISTER_PC] - !frame.interrupted);
        if (!mapping || !mapping->usable) {
            if (search->blocker->java_fp && frame.value[REGISTER_SP] <= search->blocker->java_sp)
                register_set(&sample->registers, REGISTER_FP, search->blocker->java_fp);
            return 0;
        }
        struct registers callee = frame;
        enum unwind_step step =
            unwind_table_step(mapping->binary->table, mapping->load_bias, &sample->stack, &frame);
        if (step == UNWIND_FAILED)
            return find_in_frame(search, mapping, &callee, sample);
        if (step != UNWIND_STEPPED)
            break;
    }
    return 0;
}
