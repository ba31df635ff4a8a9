/* The blobs of the code cache, and places in them. Internal to collector/hotspot/. */
#pragma once

#include "collector/hotspot/jvm.h"

enum blob_kind {
    BLOB_METHOD, /* an nmethod */
    BLOB_INTERPRETER,
    BLOB_ADAPTER, /* between the calling conventions of interpreted and compiled code */
    BLOB_STUB,
};

/* What tells a blob from an earlier or later one at its address. */
struct blob_identity {
    uint64_t used;
    uint64_t name;
    uint64_t size;
    uint64_t compile_id;
};

struct pc_desc {
    int32_t pc_offset;
    uint32_t scope_offset;
};

struct compiled_code {
    uint64_t stubs_start;
    uint64_t deopt_handlers[2];
    uint64_t method;
    enum tier tier;
    int32_t original_pc_offset;
    uint64_t verified_entry;
    uint64_t frame_complete;
    uint64_t descs_start;
    uint64_t descs_end;
    uint64_t scopes;
    uint64_t metadata;
    uint64_t oop_maps;

    bool descs_loaded;
    bool is_coarse;       /* compiled without DebugNonSafepoints */
    uint32_t compilation; /* 0 until it is a sample's leaf */
    ARRAY(struct pc_desc) descs;
    uint64_t *kept_metadata; /* the start of it, read along with them */
    size_t kept_metadata_count;

    struct warmth warmth; /* since it was last copied */
    uint64_t copied_ns;
};

/* What every step reads comes first, and so shares a cache line or two. */
struct blob {
    enum blob_kind kind;
    bool is_replaced;
    bool is_never_freed;
    bool is_finished; /* checked in a later round too, so not only while it was being made */
    uint64_t confirmed_epoch;
    uint64_t used_ns;    /* the last round in which it was relied on */
    uint64_t frame_size; /* in bytes, with the return address; 0 if it has none or does not say */
    uint64_t first_seen_ns;
    uint64_t certain_from_ns;
    uint64_t block; /* the address of its HeapBlock */
    uint64_t code_start;
    uint64_t end;
    struct compiled_code compiled;
    struct blob_identity identity;
    uint64_t stood_ns;      /* `used_ns` before the check that is pending */
    struct code_name *name; /* for all but methods */
    struct map sites;
    struct map decoded; /* instructions, for all but methods */
};

/* A pc, either as a return address or as the next instruction to run. */
struct site {
    struct blob *blob;
    uint64_t pc;
    uint64_t call_target; /* if the call before it says */
    bool interrupted;
    bool follows_call;
    bool has_own_desc;
    /* While this is current it calls a shared stub, as a virtual call does: that leads anywhere. */
    uint8_t shared_stub_stamp;
    bool frame_is_steady; /* here the frame is whole, with nothing on top */
    bool is_passing;      /* a leaf that is not kept */
    uint16_t frame_count;
    struct frame *frames; /* once they all have names, which they hold */
};

void blobs_deinit(struct hotspot *jvm);

/* Has the next hotspot_confirm() check that it is still there, unless it must be. */
static inline void blob_suspect(struct hotspot *jvm, struct blob *blob)
{
    uint64_t sure_epoch = jvm->memory->epoch, used_ns = blob->used_ns;
    blob->used_ns = jvm->round_ns;
    if (blob->is_finished && blob->kind == BLOB_METHOD && jvm->flushing.quiet_epoch)
        sure_epoch = jvm->flushing.quiet_epoch;
    if (blob->confirmed_epoch >= sure_epoch || (blob->is_finished && blob->is_never_freed))
        return;
    blob->confirmed_epoch = jvm->memory->epoch;
    blob->stood_ns = used_ns;
    /* The interpreter's shrinks once it has been generated, which is before any method runs. */
    blob->is_finished = jvm->compiled_samples > 0;
    array_push(&jvm->unconfirmed, blob);
}

/* NULL if there is none. One that was known before becomes a suspect. */
struct blob *blob_find(struct hotspot *jvm, uint64_t pc);

/* For a blob that has been replaced: site_find() no longer gives its sites. */
void sites_withdraw(struct hotspot *jvm, const struct blob *blob);
/*
 * NULL if the pc is in no blob. Sites last until the next hotspot_confirm(), but one that was
 * interrupted in a method only until the next such.
 */
struct site *site_find(struct hotspot *jvm, uint64_t pc, bool interrupted);

/* The JVM patches calls, so where one goes may have changed since it was last read. */
void site_read_call(struct hotspot *jvm, struct site *site);

/* False if they cannot be read. */
bool descs_load(struct hotspot *jvm, struct blob *blob);
/* The first at or after `pc`, or NULL. */
const struct pc_desc *desc_from(const struct blob *blob, uint64_t pc);

/* Adds the Java frames of the instructions before a descriptor; with NULL, just the method. */
void desc_add_frames(struct hotspot *jvm, const struct blob *blob, const struct pc_desc *desc,
                     uint64_t time_ns, struct frame_list *out, uint32_t *flags);
/* Adds the Java frames of a site in a method, the inlined ones first. */
void site_add_frames(struct hotspot *jvm, struct site *site, uint64_t time_ns,
                     struct frame_list *out, uint32_t *flags);

/* The finest name for the generated code at a site that is not in a method. */
struct code_name *site_stub_name(struct hotspot *jvm, struct site *site);

/* Marks a sample's leaf, which `frames` holds alone, with its compilation. Copies hot code. */
void hot_code_note_leaf(struct hotspot *jvm, struct blob *blob, uint64_t time_ns,
                        struct frame_list *frames);
/* Passes a fresh copy on to the recorder if the code cache was as we knew it, or else drops it. */
void hot_code_settle(struct hotspot *jvm, bool is_confirmed);
