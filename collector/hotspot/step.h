/*
 * The rules for each kind of generated code. Internal to collector/hotspot/.
 *
 * At a call, a frame is as HotSpot describes it and a step is plain arithmetic. An interrupt can
 * come anywhere, though: there the rules propose a caller, mostly by running the code ahead, and
 * only one that passes caller_is_sane() is taken.
 */
#pragma once

#include "collector/hotspot/blob.h"
#include "collector/unwind/emulator_x86_64.h"

/* The roles that HotSpot gives to registers. */
#define METHOD_REGISTER REGISTER_RBX    /* on entry to the interpreter */
#define SENDER_SP_REGISTER REGISTER_R13 /* the same */
#define BYTECODE_REGISTER REGISTER_R13  /* in the interpreter */
#define EXCEPTION_PC_REGISTER REGISTER_RDX

enum unwind_step step_compiled(struct hotspot *jvm, struct walk *walk, struct site *site);
enum unwind_step step_interpreted(struct hotspot *jvm, struct walk *walk, struct site *site);
enum unwind_step step_stub(struct hotspot *jvm, struct walk *walk, struct site *site);

/* Follows frameless or unknown code to where it returns or jumps away. */
bool caller_by_exit(struct hotspot *jvm, const struct walk *walk, struct site *site,
                    struct registers *caller);

/* The same for an interpreted method that has thrown, and has already left its frame. */
bool caller_by_rethrow(struct hotspot *jvm, const struct walk *walk, struct site *site,
                       struct registers *caller);

/* The return address is one, in generated code, and the frame that it belongs to looks right. */
bool caller_is_sane(struct hotspot *jvm, const struct walk *walk, const struct registers *caller);

bool interpreter_frame_is_sane(struct hotspot *jvm, const struct walk *walk,
                               const struct registers *registers);
bool interpreter_returns_to(struct hotspot *jvm, const struct site *site);
bool interpreter_resumes_at(struct hotspot *jvm, uint64_t pc);
/* The method of the interpreted frame at `fp`, or NULL. */
const struct method *interpreter_frame_method(struct hotspot *jvm, const struct walk *walk,
                                              uint64_t fp);

/* A deoptimised frame returns to its method's handler, and keeps the pc that it was at. */
bool is_deopt_handler(const struct site *site);
struct site *deopt_original_site(struct hotspot *jvm, const struct walk *walk, struct site *site,
                                 uint64_t sp);
/*
 * For an interpreted frame that a deoptimisation has pushed but not yet filled in. Adds the
 * compiled frame that it stands for, and steps over all that replaces that.
 */
bool step_over_unfilled_frames(struct hotspot *jvm, struct walk *walk);

/* It thaws frames of a virtual thread, and the lowest frame that is thawed returns to one. */
bool is_continuation_stub(struct hotspot *jvm, struct site *site);
/* Marks the gap, and goes on at the carrier's frame that runs the virtual thread. */
enum unwind_step step_to_carrier(struct hotspot *jvm, struct walk *walk);

static inline struct code_view blob_view(const struct walk *walk, struct blob *blob)
{
    return (struct code_view){walk->decoder, walk->space, blob->code_start, blob->end,
                              blob->kind == BLOB_METHOD ? NULL : &blob->decoded};
}

static inline enum unwind_step step_to(struct walk *walk, const struct registers *caller)
{
    walk->registers = *caller;
    return UNWIND_STEPPED;
}
