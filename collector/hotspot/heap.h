/*
 * Reads threads and the objects of the Java heap. The offsets of Java fields are not in the
 * exported tables, so this needs libjvm's symbol table, which the usual builds keep. Internal to
 * collector/hotspot/.
 */
#pragma once

#include "collector/hotspot/jvm.h"

struct heap_shape {
    uint64_t name_offset;
    uint64_t value_offset;
    uint64_t coder_offset; /* 0 in JDK 8, whose strings are all UTF-16 */
    uint64_t length_offset;
    uint64_t data_offset;
    uint64_t bad_colours_address; /* with ZGC */
    uint64_t colours_seen;        /* in the references in hand */
    bool relocates_lazily;
    bool compresses;
    bool has_wide_class;
    bool has_compact_header;
    bool colours_low_bits;
};

/* The functions that read objects need it. */
bool heap_has_shape(struct hotspot *jvm);
/* The value of the first of these variables that libjvm has, or 0. The second may be NULL. */
uint64_t heap_field_offset(struct hotspot *jvm, const char *symbol, const char *older_symbol);

/* In a field of an object, and in a slot of the JVM's own. */
uint64_t heap_reference(struct hotspot *jvm, uint64_t object, uint64_t offset);
uint64_t heap_wide_reference(struct hotspot *jvm, uint64_t slot);
/* The Klass of an object. */
uint64_t heap_class_of(struct hotspot *jvm, uint64_t object);
/* The java.lang.Thread of a JavaThread. */
uint64_t heap_thread_object(struct hotspot *jvm, uint64_t thread);

/* While either holds, what was read may be another object's. The second is about the references
 * since `colours_seen` was cleared. */
bool heap_is_collecting(struct hotspot *jvm);
bool heap_saw_stale_reference(struct hotspot *jvm);

struct thread_addresses {
    uint64_t *items;
    size_t count;
    size_t capacity;
};

/* The JavaThreads. Release it with array_deinit(). */
struct thread_addresses jvm_list_threads(struct hotspot *jvm);
uint32_t jvm_thread_tid(struct hotspot *jvm, uint64_t thread);
