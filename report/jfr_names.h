/* What the export and the import of JFR agree on. */
#pragma once

/* The only frame types that IntelliJ knows. */
#define JFR_FRAME_INTERPRETED "Interpreted"
#define JFR_FRAME_COMPILED "JIT compiled"
#define JFR_FRAME_INLINED "Inlined"
#define JFR_FRAME_NATIVE "Native"

/* As async-profiler marks the functions that are not Java's. Their class is their module. */
#define JFR_NATIVE_SIGNATURE "()L;"
#define JFR_KERNEL_SIGNATURE "(Lk;)L;"
#define JFR_STUB_CLASS "Dynamic code"

#define JFR_TASK_EVENT "prof.Task"
#define JFR_MARK_EVENT "prof.Mark"
#define JFR_LABEL_EVENT "prof.Label"
