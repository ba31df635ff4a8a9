#include "collector/waits/sighting.h"

#include "collector/code/binary.h"
#include "common/hash.h"

static uint32_t *references_of(const struct frame *frame)
{
    return frame->kind == FRAME_NAMED ? &frame->name->references : &frame->binary->references;
}

static uint64_t hash_text(const char *text)
{
    return text ? hash_bytes(text, strlen(text)) : 0;
}

struct sighting *sighting_create(struct sighting fields)
{
    uint64_t hash = hash_word((uint64_t)fields.holder_tid << 32 | fields.flags) + 2 * fields.kind +
                    fields.is_late;
    hash = hash_word(hash_word(hash ^ hash_text(fields.object)) ^ hash_text(fields.task));
    array_for_each(frame, &fields.stack.frames) {
        ++*references_of(frame);
        hash = hash_word(hash ^ (uintptr_t)frame->name) ^ frame->address;
        hash = hash_word(hash) ^ ((uint64_t)frame->bytecode << 8 | frame->tier);
    }
    fields.references = 1;
    fields.hash = hash;
    return alloc_copy(&fields, sizeof(fields));
}

struct sighting *sighting_hold(struct sighting *sighting)
{
    if (sighting)
        sighting->references++;
    return sighting;
}

void sighting_release(struct sighting *sighting)
{
    if (!sighting || --sighting->references)
        return;
    array_for_each(frame, &sighting->stack.frames)
        --*references_of(frame);
    array_deinit(&sighting->stack.frames);
    free(sighting->object);
    free(sighting->task);
    free(sighting);
}
