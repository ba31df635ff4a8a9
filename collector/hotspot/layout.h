/* Where this JVM keeps what we read. A field that the JVM lacks has size 0. */
#pragma once

#include "collector/hotspot/tables.h"

struct vm_layout {
    /* Static fields. */
    struct vm_field single_heap; /* JDK 8 */
    struct vm_field heaps;
    struct vm_field interpreter_queue;
    struct vm_field call_stub_return;
    struct vm_field release;
    struct vm_field major_version;
    struct vm_field java_command;
    struct vm_field perf_memory;
    struct vm_field java_heap;
    struct vm_field flags;
    struct vm_field flag_count;
    struct vm_field first_thread; /* to JDK 11 */
    struct vm_field thread_list;
    struct vm_field oop_base;
    struct vm_field oop_shift;
    struct vm_field class_base;
    struct vm_field class_shift;
    struct vm_field mirror_class_offset;

    struct vm_field array_length, array_data;
    struct vm_field heap_memory, heap_segment_map, heap_segment_bits;
    struct vm_field space_start, space_end;
    struct vm_field block_size, block_length, block_used;

    struct vm_field blob_name, blob_size, blob_frame_words, blob_frame_complete, blob_oop_maps;
    struct vm_field blob_code_offset, blob_code_address; /* one or the other, and so below */
    struct vm_field blob_mutable_data, blob_relocation_size;

    struct vm_field nmethod_method, nmethod_compile_id, nmethod_level, nmethod_stub_offset;
    struct vm_field nmethod_entry_offset, nmethod_entry_address;
    struct vm_field nmethod_deopt_offset, nmethod_deopt_address;
    struct vm_field nmethod_deopt_mh_offset, nmethod_deopt_mh_address;
    struct vm_field nmethod_original_pc, nmethod_immutable_data, nmethod_metadata_offset;
    struct vm_field nmethod_scopes_offset, nmethod_scopes_address;
    struct vm_field nmethod_descs_offset, nmethod_descs_end;
    struct vm_field desc_size, desc_pc, desc_scope;

    struct vm_field queue_buffer, queue_end, codelet_size, codelet_description;

    struct vm_field method_const, const_size, const_pool, const_flags, const_code_size;
    struct vm_field const_name, const_signature;
    struct vm_field pool_size, pool_holder, pool_cache, pool_source_file;
    struct vm_field class_name, class_pool, class_source_file;
    struct vm_field symbol_length, symbol_body;

    struct vm_field heap_is_collecting, heap_collections;
    struct vm_field flag_size, flag_name, flag_address, flag_origin;
    struct vm_field thread_next, thread_object, thread_os, os_thread_id, oop_handle;
    struct vm_field threads_length, threads_data;

    struct vm_field thread_anchor, anchor_sp, anchor_fp, thread_stack_base, thread_stack_size;
    struct vm_field thread_pending_monitor, thread_waiting_monitor, thread_owner_id;
    struct vm_field thread_lock_stack, lock_stack_top, lock_stack_base;
    struct vm_field monitor_object, monitor_owner;
};

/* Fails, naming the field, if one is missing that stacks cannot do without. */
bool vm_layout_init(struct vm_layout *layout, const struct jvm_library *library,
                    struct error *error);
