#include "collector/hotspot/layout.h"

#include <string.h>

#include "common/cleanup.h"

#define REQUIRED(member, names)                                                                    \
    {                                                                                              \
        offsetof(struct vm_layout, member), names, true                                            \
    }
#define OPTIONAL(member, names)                                                                    \
    {                                                                                              \
        offsetof(struct vm_layout, member), names, false                                           \
    }

static const struct {
    size_t member;
    const char *names;
    bool required;
} fields[] = {
    OPTIONAL(single_heap, "CodeCache::_heap"),
    REQUIRED(heaps, "CodeCache::_heaps CodeCache::_heap"),
    REQUIRED(interpreter_queue, "AbstractInterpreter::_code"),
    REQUIRED(call_stub_return, "StubRoutines::_call_stub_return_address"),
    OPTIONAL(release, "Abstract_VM_Version::_s_vm_release"),
    REQUIRED(major_version, "Abstract_VM_Version::_vm_major_version"),
    OPTIONAL(java_command, "Arguments::_java_command"),
    OPTIONAL(perf_memory, "PerfMemory::_start"),
    OPTIONAL(java_heap, "Universe::_collectedHeap"),
    OPTIONAL(flags, "JVMFlag::flags Flag::flags"),
    OPTIONAL(flag_count, "JVMFlag::numFlags Flag::numFlags"),
    OPTIONAL(first_thread, "Threads::_thread_list"),
    OPTIONAL(thread_list, "ThreadsSMRSupport::_java_thread_list"),
    OPTIONAL(oop_base, "CompressedOops::_base CompressedOops::_narrow_oop._base "
                       "Universe::_narrow_oop._base"),
    OPTIONAL(oop_shift, "CompressedOops::_shift CompressedOops::_narrow_oop._shift "
                        "Universe::_narrow_oop._shift"),
    OPTIONAL(class_base, "CompressedKlassPointers::_base Universe::_narrow_klass._base "
                         "CompressedKlassPointers::_narrow_klass._base"),
    OPTIONAL(class_shift, "CompressedKlassPointers::_shift Universe::_narrow_klass._shift "
                          "CompressedKlassPointers::_narrow_klass._shift"),
    OPTIONAL(mirror_class_offset, "java_lang_Class::_klass_offset"),

    REQUIRED(array_length, "GrowableArrayBase::_len GenericGrowableArray::_len"),
    REQUIRED(array_data, "GrowableArray<int>::_data"),
    REQUIRED(heap_memory, "CodeHeap::_memory"),
    REQUIRED(heap_segment_map, "CodeHeap::_segmap"),
    REQUIRED(heap_segment_bits, "CodeHeap::_log2_segment_size"),
    REQUIRED(space_start, "VirtualSpace::_low_boundary"),
    REQUIRED(space_end, "VirtualSpace::_high_boundary"),
    REQUIRED(block_size, "HeapBlock"),
    REQUIRED(block_length, "HeapBlock::Header::_length"),
    REQUIRED(block_used, "HeapBlock::Header::_used"),

    REQUIRED(blob_name, "CodeBlob::_name"),
    REQUIRED(blob_size, "CodeBlob::_size"),
    REQUIRED(blob_frame_words, "CodeBlob::_frame_size"),
    REQUIRED(blob_frame_complete, "CodeBlob::_frame_complete_offset"),
    OPTIONAL(blob_oop_maps, "CodeBlob::_oop_maps"),
    REQUIRED(blob_code_offset, "CodeBlob::_code_offset CodeBlob::_code_begin"),
    OPTIONAL(blob_code_address, "CodeBlob::_code_begin"),
    OPTIONAL(blob_mutable_data, "CodeBlob::_mutable_data"),
    OPTIONAL(blob_relocation_size, "CodeBlob::_relocation_size"),

    REQUIRED(nmethod_method, "nmethod::_method CompiledMethod::_method"),
    REQUIRED(nmethod_compile_id, "nmethod::_compile_id"),
    REQUIRED(nmethod_level, "nmethod::_comp_level"),
    REQUIRED(nmethod_stub_offset, "nmethod::_stub_offset"),
    REQUIRED(nmethod_entry_offset,
             "nmethod::_verified_entry_offset nmethod::_verified_entry_point"),
    OPTIONAL(nmethod_entry_address, "nmethod::_verified_entry_point"),
    OPTIONAL(nmethod_deopt_offset, "nmethod::_deopt_handler_offset nmethod::_deoptimize_offset"),
    OPTIONAL(nmethod_deopt_address,
             "CompiledMethod::_deopt_handler_begin nmethod::_deopt_handler_begin"),
    OPTIONAL(nmethod_deopt_mh_offset,
             "nmethod::_deopt_mh_handler_offset nmethod::_deoptimize_mh_offset"),
    OPTIONAL(nmethod_deopt_mh_address,
             "CompiledMethod::_deopt_mh_handler_begin nmethod::_deopt_mh_handler_begin"),
    REQUIRED(nmethod_original_pc, "nmethod::_orig_pc_offset"),
    OPTIONAL(nmethod_immutable_data, "nmethod::_immutable_data"),
    REQUIRED(nmethod_metadata_offset, "nmethod::_metadata_offset CodeBlob::_mutable_data"),
    REQUIRED(nmethod_scopes_offset,
             "nmethod::_scopes_data_offset CompiledMethod::_scopes_data_begin"),
    OPTIONAL(nmethod_scopes_address, "CompiledMethod::_scopes_data_begin"),
    REQUIRED(nmethod_descs_offset, "nmethod::_scopes_pcs_offset"),
    REQUIRED(desc_size, "PcDesc"),
    REQUIRED(desc_pc, "PcDesc::_pc_offset"),
    REQUIRED(desc_scope, "PcDesc::_scope_decode_offset"),

    REQUIRED(queue_buffer, "StubQueue::_stub_buffer"),
    REQUIRED(queue_end, "StubQueue::_queue_end"),
    REQUIRED(codelet_size, "InterpreterCodelet::_size"),
    REQUIRED(codelet_description, "InterpreterCodelet::_description"),

    REQUIRED(method_const, "Method::_constMethod"),
    REQUIRED(const_size, "ConstMethod"),
    REQUIRED(const_pool, "ConstMethod::_constants"),
    REQUIRED(const_flags, "ConstMethod::_flags._flags ConstMethod::_flags"),
    REQUIRED(const_code_size, "ConstMethod::_code_size"),
    REQUIRED(const_name, "ConstMethod::_name_index"),
    REQUIRED(const_signature, "ConstMethod::_signature_index"),
    REQUIRED(pool_size, "ConstantPool"),
    REQUIRED(pool_holder, "ConstantPool::_pool_holder"),
    REQUIRED(pool_cache, "ConstantPool::_cache"),
    OPTIONAL(pool_source_file, "ConstantPool::_source_file_name_index"),
    REQUIRED(class_name, "Klass::_name"),
    OPTIONAL(class_pool, "InstanceKlass::_constants"),
    OPTIONAL(class_source_file, "InstanceKlass::_source_file_name_index"),
    REQUIRED(symbol_length, "Symbol::_length"),
    REQUIRED(symbol_body, "Symbol::_body"),

    OPTIONAL(heap_is_collecting, "CollectedHeap::_is_stw_gc_active CollectedHeap::_is_gc_active"),
    OPTIONAL(heap_collections, "CollectedHeap::_total_collections"),
    OPTIONAL(flag_size, "JVMFlag Flag"),
    OPTIONAL(flag_name, "JVMFlag::_name Flag::_name"),
    OPTIONAL(flag_address, "JVMFlag::_addr Flag::_addr"),
    OPTIONAL(flag_origin, "JVMFlag::_flags Flag::_flags"),
    OPTIONAL(thread_next, "JavaThread::_next"),
    OPTIONAL(thread_object, "JavaThread::_threadObj"),
    OPTIONAL(thread_os, "JavaThread::_osthread Thread::_osthread"),
    OPTIONAL(os_thread_id, "OSThread::_thread_id"),
    OPTIONAL(oop_handle, "OopHandle::_obj"),
    OPTIONAL(threads_length, "ThreadsList::_length"),
    OPTIONAL(threads_data, "ThreadsList::_threads"),

    OPTIONAL(thread_anchor, "JavaThread::_anchor"),
    OPTIONAL(anchor_sp, "JavaFrameAnchor::_last_Java_sp"),
    OPTIONAL(anchor_fp, "JavaFrameAnchor::_last_Java_fp"),
    OPTIONAL(thread_stack_base, "JavaThread::_stack_base Thread::_stack_base"),
    OPTIONAL(thread_stack_size, "JavaThread::_stack_size Thread::_stack_size"),
    OPTIONAL(thread_pending_monitor,
             "JavaThread::_current_pending_monitor Thread::_current_pending_monitor"),
    OPTIONAL(thread_waiting_monitor,
             "JavaThread::_current_waiting_monitor Thread::_current_waiting_monitor"),
    OPTIONAL(thread_owner_id, "JavaThread::_monitor_owner_id"),
    OPTIONAL(thread_lock_stack, "JavaThread::_lock_stack"),
    OPTIONAL(lock_stack_top, "LockStack::_top"),
    OPTIONAL(lock_stack_base, "LockStack::_base[0]"),
    OPTIONAL(monitor_object, "ObjectMonitor::_object"),
    OPTIONAL(monitor_owner, "ObjectMonitor::_owner"),
};

bool vm_layout_init(struct vm_layout *layout, const struct jvm_library *library,
                    struct error *error)
{
    *layout = (struct vm_layout){0};
    CLEANUP(vm_tables_deinit) struct vm_tables tables;
    if (!vm_tables_init(&tables, library, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        struct vm_field field = vm_tables_find(&tables, fields[i].names);
        if (!field.size && fields[i].required)
            return error_set(error, "its tables have no %.*s", (int)strcspn(fields[i].names, " "),
                             fields[i].names);
        memcpy((char *)layout + fields[i].member, &field, sizeof(field));
    }
    /* What follows the PcDescs depends on whether they lie in the blob. */
    layout->nmethod_descs_end = layout->nmethod_immutable_data.size
                                    ? layout->nmethod_scopes_offset
                                    : vm_tables_find(&tables, "nmethod::_dependencies_offset");
    if (!layout->nmethod_descs_end.size || layout->desc_size.place < 8 ||
        layout->desc_size.place > 64)
        return error_set(error, "its tables describe compiled methods in an unknown way");
    return true;
}
