/* Finds what is known of a pc in the code cache. */
#include "collector/hotspot/blob.h"
#include "collector/unwind/instruction_x86_64.h"
#include "common/hash.h"

enum {
    RECENT_SITES = 1 << 14
};

struct recent_site {
    uint64_t key;
    struct site *site;
};

static struct recent_site *recent_site(struct hotspot *jvm, uint64_t key)
{
    if (!jvm->recent_sites)
        jvm->recent_sites = alloc_zeroed(RECENT_SITES, sizeof(*jvm->recent_sites));
    return &jvm->recent_sites[hash_word(key) % RECENT_SITES];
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

    struct site *known = map_get(&blob->sites, key);
    if (known)
        return known;

    struct site site = {.blob = blob, .pc = pc, .interrupted = interrupted};
    if (blob->kind == BLOB_METHOD) {
        if (!descs_load(jvm, blob))
            return NULL;
        const struct pc_desc *desc = desc_from(blob, pc);
        site.has_own_desc = !interrupted && desc && blob->code_start + desc->pc_offset == pc;
        /* Its code, scopes and methods are all about to be read. */
        const uint64_t places[] = {pc, blob->compiled.metadata,
                                   desc ? blob->compiled.scopes + desc->scope_offset : 0};
        target_prefetch(jvm->memory, places, COUNT_OF(places));
    }
    if (!interrupted)
        site_read_call(jvm, &site);
    known = alloc_copy(&site, sizeof(site));
    map_put(&blob->sites, key, known);
    return known;
}

struct site *site_find(struct hotspot *jvm, uint64_t pc, bool interrupted)
{
    uint64_t key = pc << 1 | interrupted;
    struct recent_site *recent = recent_site(jvm, key);
    if (recent->site && recent->key == key && recent->site->pc == pc) {
        blob_suspect(jvm, recent->site->blob);
        return recent->site;
    }
    struct site *site = site_in_blob(jvm, pc, interrupted, key);
    /* A leaf is seldom at the same instruction again. */
    if (site && !interrupted)
        *recent = (struct recent_site){key, site};
    return site;
}
