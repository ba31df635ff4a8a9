#include "collector/software/member.h"

#include "common/cleanup.h"
#include "common/file.h"
#include "common/hash.h"

enum {
    MAX_MAPS_SIZE = 64 << 20
};

struct listing {
    ARRAY(struct mapping_event) executable;
    uint64_t link_inode;
    bool has_link;
};

void member_mappings_deinit(struct member *member)
{
    map_deinit(&member->mappings.known);
    buffer_deinit(&member->mappings.sent);
    member->mappings = (struct member_mappings){0};
}

/* A first thread that has ended has no memory. The agent may have made this id up. */
static pid_t live_tid(const struct member *member)
{
    const struct map_entry *any = map_next(&member->threads.by_tid, NULL);
    if (!member->leader_has_ended || !any)
        return member->pid;
    return member->sampled_tid ? member->sampled_tid : (pid_t)any->key;
}

/*
 * The size of all that is neither data nor stack: far cheaper than the list, and malloc leaves it.
 * A library that is being loaded has that size before it has code, so the code's counts too.
 */
static uint64_t fingerprint(const struct member *member)
{
    AUTO_FREE char *status =
        file_read_text("/proc/%d/task/%d/status", member->pid, live_tid(member));
    uint64_t size = procfs_number_in_status(status, "VmSize") -
                    procfs_number_in_status(status, "VmData") -
                    procfs_number_in_status(status, "VmStk");
    return hash_word(size) ^ procfs_number_in_status(status, "VmLib");
}

bool member_mappings_are_stale(struct member *member)
{
    struct member_mappings *mappings = &member->mappings;
    /* The count first, or a library's size could be paired with the count after its unloading. */
    uint64_t unloads = member->link ? member->link->shared->unloads : 0, now = fingerprint(member);
    bool has_changed = now != mappings->fingerprint || unloads != mappings->unloads;
    mappings->fingerprint = now;
    mappings->unloads = unloads;
    return has_changed || pace_is_due(&mappings->pace, member->family->now_ns);
}

bool member_read_mappings(struct member *member, struct buffer *text)
{
    AUTO_FREE char *path = string_format("/proc/%d/task/%d/maps", member->pid, live_tid(member));
    struct error ignored;
    text->size = 0;
    pace_begin(&member->mappings.pace);
    bool is_read = file_read(path, MAX_MAPS_SIZE, text, &ignored);
    pace_end(&member->mappings.pace, member->family->now_ns);
    /* The list breaks off if the process ends or execs meanwhile. Its stack comes near the end. */
    return is_read && strstr(buffer_text(text), " [stack]\n");
}

static void note(void *context, const struct mapping_event *mapping, bool executable)
{
    struct listing *listing = context;
    listing->has_link |=
        mapping->inode == listing->link_inode && strstr(mapping->path, SAMPLE_MEMORY_PREFIX);
    if (executable)
        array_push(&listing->executable, *mapping);
}

static void report_if_new(struct member *member, const struct mapping_event *mapping,
                          struct map *known)
{
    uint64_t parts[] = {mapping->start, mapping->end, mapping->file_offset, mapping->device,
                        mapping->inode};
    uint64_t hash = hash_bytes(parts, sizeof(parts));
    map_put(known, hash, member);
    if (!map_get(&member->mappings.known, hash))
        member_add_event(member, member->is_preloaded ? EVENT_PRELOADED_MAPPING : EVENT_MAPPING,
                         member->mappings.epoch_ns, member->pid, mapping->path)
            ->mapping = *mapping;
}

bool member_report_mappings(struct member *member, char *text, bool must_have_link)
{
    struct listing listing = {.link_inode = member->link ? member->link->inode : 0};
    procfs_parse_mappings(text, note, &listing);
    bool is_of_program = listing.has_link || !must_have_link;
    if (is_of_program) {
        struct map known = {0};
        /* Files first: a JVM counts as ready when memory for code follows its library. */
        for (int pass = 0; pass < 2; pass++)
            array_for_each(mapping, &listing.executable)
                if ((mapping->inode != 0) == (pass == 0))
                    report_if_new(member, mapping, &known);
        map_deinit(&member->mappings.known);
        member->mappings.known = known;
    }
    array_deinit(&listing.executable);
    return is_of_program;
}
