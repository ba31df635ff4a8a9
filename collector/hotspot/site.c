/* Finds what is known of a pc in the code cache. */
#include "collector/hotspot/blob.h"
#include "collector/unwind/instruction_x86_64.h"
#include "common/hash.h"

enum {
    RECENT_SITES = 1 << 15,
    SEEN_LEAVES = 1 << 12,
    MAX_ANTICIPATED = 64,
};

struct site_cache {
    struct recent_site {
        uint64_t key;
        struct site *site;
    } recent[RECENT_SITES];
    /* In a large program few leaves come twice, so none is kept until it has. */
    uint32_t seen_leaves[SEEN_LEAVES];
    struct site passing;
};

static uint64_t site_key(uint64_t pc, bool interrupted)
{
    return pc << 1 | interrupted;
}

static struct recent_site *recent_site(struct hotspot *jvm, uint64_t key)
{
    if (!jvm->sites)
        jvm->sites = NEW(struct site_cache);
    return &jvm->sites->recent[hash_word(key) % RECENT_SITES];
}

static bool is_first_sight(struct site_cache *cache, uint64_t pc)
{
    uint32_t *seen = &cache->seen_leaves[hash_word(pc) % SEEN_LEAVES];
    bool is_first = *seen != (uint32_t)pc;
    *seen = pc;
    return is_first;
}

void sites_withdraw(struct hotspot *jvm, const struct blob *blob)
{
    map_for_each(entry, &blob->sites)
        *recent_site(jvm, entry->key) = (struct recent_site){0};
}

void site_read_call(struct hotspot *jvm, struct site *site)
{
    uint8_t before[CALL_SITE_SIZE];
    if (target_read(jvm->memory, site->pc - sizeof(before), before, sizeof(before)))
        site->follows_call = call_precedes(before, site->pc, &site->call_target);
}

static struct site *site_in_blob(struct hotspot *jvm, uint64_t pc, bool interrupted, uint64_t key)
{
    struct blob *blob = blob_find(jvm, pc);
    if (!blob || pc < blob->code_start)
        return NULL;

    /* Once the JVM has gone, only what was kept can name a leaf. */
    bool is_passing = interrupted && blob->kind == BLOB_METHOD && !jvm->memory->refusal &&
                      is_first_sight(jvm->sites, pc);
    struct site *known = is_passing ? NULL : map_get(&blob->sites, key);
    if (known)
        return known;

    struct site site = {
        .blob = blob, .pc = pc, .interrupted = interrupted, .is_passing = is_passing};
    if (blob->kind == BLOB_METHOD) {
        if (!descs_load(jvm, blob))
            return NULL;
        const struct pc_desc *desc = desc_from(blob, pc);
        site.has_own_desc = !interrupted && desc && blob->code_start + desc->pc_offset == pc;
        /* Its code and scopes are both about to be read. */
        const uint64_t places[] = {pc, desc ? blob->compiled.scopes + desc->scope_offset : 0};
        target_prefetch(jvm->memory, places, COUNT_OF(places));
    }
    if (is_passing) {
        jvm->sites->passing = site;
        return &jvm->sites->passing;
    }
    if (!interrupted)
        site_read_call(jvm, &site);
    known = alloc_copy(&site, sizeof(site));
    map_put(&blob->sites, key, known);
    return known;
}

struct site *site_find(struct hotspot *jvm, uint64_t pc, bool interrupted)
{
    uint64_t key = site_key(pc, interrupted);
    struct recent_site *recent = recent_site(jvm, key);
    if (!interrupted && recent->site && recent->key == key && recent->site->pc == pc) {
        blob_suspect(jvm, recent->site->blob);
        return recent->site;
    }
    struct site *site = site_in_blob(jvm, pc, interrupted, key);
    if (site && !interrupted)
        *recent = (struct recent_site){key, site};
    return site;
}

void hotspot_anticipate(struct hotspot *jvm, const uint8_t *stack, size_t size)
{
    uint64_t start = UINT64_MAX, end = 0, word;
    for (size_t i = 0; i < jvm->heap_count; i++) {
        start = MIN(start, jvm->heaps[i].start);
        end = MAX(end, jvm->heaps[i].end);
    }
    uint64_t pcs[MAX_ANTICIPATED];
    size_t count = 0;
    for (size_t at = 0; end && at + sizeof(word) <= size && count < COUNT_OF(pcs);
         at += sizeof(word)) {
        memcpy(&word, stack + at, sizeof(word));
        pcs[count] = word;
        count += word - start < end - start;
    }
    const struct site *sites[MAX_ANTICIPATED];
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(recent_site(jvm, site_key(pcs[i], false)));
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(sites[i] = recent_site(jvm, site_key(pcs[i], false))->site);
    for (size_t i = 0; i < count; i++)
        if (sites[i]) {
            for (size_t frame = 0; frame < sites[i]->frame_count; frame += 2)
                __builtin_prefetch(&sites[i]->frames[frame]);
            __builtin_prefetch(sites[i]->blob);
            __builtin_prefetch(&sites[i]->blob->compiled.deopt_handlers[1]);
        }
}
