#include "result/jvm_threads.h"

#include "common/text.h"

/* How HotSpot's own threads begin their names, within the 15 bytes that the kernel keeps. */
static const struct {
    enum thread_kind kind;
    const char *prefixes[24];
} jvm_threads[] = {
    {THREAD_JIT,
     {"C1 Compiler", "C2 Compiler", "JVMCI Compiler", "JVMCI-native", "Sweeper thread"}},
    {THREAD_GC,
     {"GC Thread#",      "GC task thread", "ParGC Thread#",  "Gang worker#", "G1 ",        "CMS ",
      "Concurrent Mark", "Shenandoah ",    "ZWorker",        "ZDriver",      "ZDirector",  "ZStat",
      "ZUncommitter",    "ZUnmapper",      "XWorker",        "XDriver",      "XDirector",  "XStat",
      "XUncommitter",    "XUnmapper",      "RuntimeWorker#", "StrDedup",     "StringDedup"}},
    {THREAD_JVM_OTHER,
     {"VM Thread", "VM Periodic Tas", "Service Thread", "Signal Dispatch", "Monitor Deflati",
      "Notification Th", "Attach Listener", "Reference Handl", "Common-Cleaner", "Surrogate Locke",
      "Safepoint Clean", "ArchiveWorker", "JFR ", "AsyncLog Thread", "prof agent"}},
};

enum thread_kind jvm_thread_kind(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(jvm_threads); i++)
        for (const char *const *prefix = jvm_threads[i].prefixes; *prefix; prefix++)
            if (text_starts_with(name, *prefix))
                return jvm_threads[i].kind;
    return THREAD_APPLICATION;
}
