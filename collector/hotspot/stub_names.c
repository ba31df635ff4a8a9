/* The code cache calls a blob of many stubs just "StubRoutines". This finds the name of each. */
#include "collector/hotspot/blob.h"

enum {
    MAX_STUBS = 1 << 13
};

/* StubCodeDesc is not in the exported tables. JDK 8 has an index before the addresses. */
enum {
    DESC_NEXT = 0,
    DESC_NAME = 16,
    DESC_BEGIN = 24,
    DESC_BEGIN_IN_JDK8 = 32
};

/* New descriptions go to the front of the list. */
static void read_new_descriptions(struct hotspot *jvm)
{
    struct target_memory *memory = jvm->memory;
    if (!jvm->stub_list)
        jvm->stub_list = MAX(jvm_library_symbol(&jvm->library, "_ZN12StubCodeDesc5_listE"), 1);
    uint64_t begin_at = jvm->version == 8 ? DESC_BEGIN_IN_JDK8 : DESC_BEGIN;
    uint64_t desc = target_read_word(memory, jvm->stub_list), newest_whole = 0;
    for (size_t i = 0; desc && desc != jvm->newest_stub && i < MAX_STUBS; i++) {
        uint64_t begin = target_read_word(memory, desc + begin_at);
        uint64_t end = target_read_word(memory, desc + begin_at + sizeof(begin));
        char name[128];
        if (end > begin && hotspot_contains(jvm, begin) &&
            target_read_string(memory, target_read_word(memory, desc + DESC_NAME), name,
                               sizeof(name))) {
            code_map_add_stub(&jvm->stubs, begin, end - begin, name);
            newest_whole = newest_whole ? newest_whole : desc;
        }
        desc = target_read_word(memory, desc + DESC_NEXT);
    }
    if (newest_whole)
        jvm->newest_stub = newest_whole;
}

static struct code_name *finer_name(const struct code_map *map, const struct site *site)
{
    const struct range *stub = code_map_find_stub(map, site->pc - (site->follows_call ? 1 : 0));
    return stub && stub->start >= site->blob->block && stub->end <= site->blob->end ? stub->value
                                                                                    : NULL;
}

struct code_name *site_stub_name(struct hotspot *jvm, struct site *site)
{
    if (site->frames)
        return site->frames[0].name;
    struct code_name *name = NULL;
    /* Every Java stack has this one, so it must not depend on symbols or on the agent. */
    if (site->pc == jvm_call_stub_return(jvm))
        name = name_pool_get(jvm->names, KIND_STUB, "call_stub");
    /* An adapter's own name has a signature in it, which would split its time over many rows. */
    if (!name && site->blob->kind == BLOB_STUB && !site->blob->frame_size) {
        read_new_descriptions(jvm);
        name = finer_name(&jvm->stubs, site);
        name = name ? name : finer_name(jvm->code_map, site);
    }
    struct frame frame = {.name = code_name_hold(name ? name : site->blob->name)};
    site->frames = alloc_copy(&frame, sizeof(frame));
    site->frame_count = 1;
    return frame.name;
}
