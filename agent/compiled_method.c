#include "agent/compiled_method.h"

#include <jvmticmlr.h>
#include <stdlib.h>

struct method {
    jmethodID id;
    jvmtiLineNumberEntry *lines;
    jint line_count;
};

struct method_list {
    struct method *methods;
    size_t count;
    size_t capacity;
};

static bool find_or_add(struct method_list *list, jmethodID id, size_t *index)
{
    /* From the end, since neighbouring places mostly name the latest methods. */
    for (*index = list->count; (*index)-- > 0;)
        if (list->methods[*index].id == id)
            return true;
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 16;
        struct method *grown = realloc(list->methods, capacity * sizeof(*grown));
        if (!grown)
            return false;
        list->methods = grown;
        list->capacity = capacity;
    }
    *index = list->count++;
    list->methods[*index] = (struct method){.id = id};
    return true;
}

static void put_and_free(jvmtiEnv *jvmti, struct record *record, char *text)
{
    record_put_string(record, text);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)text);
}

static void put_method(jvmtiEnv *jvmti, struct method *method, struct record *record)
{
    char *class_signature = NULL, *name = NULL, *signature = NULL, *source_file = NULL;
    jclass holder;
    if (method->id &&
        (*jvmti)->GetMethodDeclaringClass(jvmti, method->id, &holder) == JVMTI_ERROR_NONE) {
        (*jvmti)->GetClassSignature(jvmti, holder, &class_signature, NULL);
        (*jvmti)->GetSourceFileName(jvmti, holder, &source_file);
        (*jvmti)->GetMethodName(jvmti, method->id, &name, &signature, NULL);
        if ((*jvmti)->GetLineNumberTable(jvmti, method->id, &method->line_count, &method->lines))
            method->line_count = 0;
    }
    put_and_free(jvmti, record, class_signature);
    put_and_free(jvmti, record, name);
    put_and_free(jvmti, record, signature);
    put_and_free(jvmti, record, source_file);
}

static jint line_at(const struct method *method, jlocation bytecode_index)
{
    /* The table need not be sorted. */
    const jvmtiLineNumberEntry *best = NULL;
    for (jint i = 0; i < method->line_count; i++) {
        const jvmtiLineNumberEntry *entry = &method->lines[i];
        if (entry->start_location <= bytecode_index &&
            (!best || entry->start_location > best->start_location))
            best = entry;
    }
    return best ? best->line_number : 0;
}

static void put_frame(struct method_list *list, jmethodID id, jlocation bytecode_index,
                      struct record *record)
{
    size_t index;
    if (!find_or_add(list, id, &index)) {
        record->overflowed = true;
        return;
    }
    record_put_number(record, index);
    record_put_number(record, bytecode_index < 0 ? 0 : bytecode_index + 1);
    record_put_number(record,
                      line_at(&list->methods[index], bytecode_index < 0 ? 0 : bytecode_index));
}

/* JVMTI lists a place's frames from the innermost. */
static jint shared_outer_frames(const PCStackInfo *a, const PCStackInfo *b)
{
    jint i = a->numstackframes, j = b->numstackframes;
    while (i > 0 && j > 0 && a->methods[i - 1] == b->methods[j - 1] &&
           a->bcis[i - 1] == b->bcis[j - 1])
        i--, j--;
    return a->numstackframes - i;
}

static void put_inline_places(const struct compiled_method *compiled,
                              const jvmtiCompiledMethodLoadInlineRecord *inlines,
                              struct method_list *list, struct record *record)
{
    PCStackInfo previous = {.pc = (void *)compiled->code};
    for (jint i = 0; i < inlines->numpcs; i++) {
        const PCStackInfo *place = &inlines->pcinfo[i];
        if ((uintptr_t)place->pc < (uintptr_t)previous.pc)
            continue;
        jint shared = shared_outer_frames(place, &previous);
        record_put_number(record, (uintptr_t)place->pc - (uintptr_t)previous.pc);
        record_put_number(record, shared);
        record_put_number(record, place->numstackframes - shared);
        for (jint frame = place->numstackframes - shared; frame-- > 0;)
            put_frame(list, place->methods[frame], place->bcis[frame], record);
        previous = *place;
    }
}

/* For a JVM that gives no inline records. An entry of this map covers the code after it. */
static void put_mapped_places(const struct compiled_method *compiled, struct method_list *list,
                              struct record *record)
{
    uintptr_t previous = (uintptr_t)compiled->code, code_end = previous + compiled->code_size;
    for (jint i = 0; i < compiled->location_count; i++) {
        uintptr_t end = i + 1 < compiled->location_count
                            ? (uintptr_t)compiled->locations[i + 1].start_address
                            : code_end;
        if (end <= previous)
            continue;
        record_put_number(record, end - previous);
        record_put_number(record, 0);
        record_put_number(record, 1);
        put_frame(list, compiled->method, compiled->locations[i].location, record);
        previous = end;
    }
}

static const jvmtiCompiledMethodLoadInlineRecord *find_inline_record(const void *compile_info)
{
    const jvmtiCompiledMethodLoadRecordHeader *header = compile_info;
    while (header && header->kind != JVMTI_CMLR_INLINE_INFO)
        header = header->next;
    return (const jvmtiCompiledMethodLoadInlineRecord *)header;
}

void compiled_method_describe(jvmtiEnv *jvmti, const struct compiled_method *compiled,
                              struct record *record)
{
    const jvmtiCompiledMethodLoadInlineRecord *inlines = find_inline_record(compiled->compile_info);
    struct method_list list = {0};
    size_t index;
    bool listed = find_or_add(&list, compiled->method, &index);
    for (jint i = 0; inlines && i < inlines->numpcs; i++)
        for (jint frame = 0; frame < inlines->pcinfo[i].numstackframes; frame++)
            listed &= find_or_add(&list, inlines->pcinfo[i].methods[frame], &index);
    record->overflowed |= !listed;

    record_put_number(record, (uintptr_t)compiled->code);
    record_put_number(record, compiled->code_size);
    record_put_number(record, list.count);
    for (size_t i = 0; i < list.count; i++)
        put_method(jvmti, &list.methods[i], record);
    if (inlines)
        put_inline_places(compiled, inlines, &list, record);
    else if (compiled->locations)
        put_mapped_places(compiled, &list, record);

    for (size_t i = 0; i < list.count; i++)
        (*jvmti)->Deallocate(jvmti, (unsigned char *)list.methods[i].lines);
    free(list.methods);
}
