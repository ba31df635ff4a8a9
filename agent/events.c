#include "agent/events.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/compiled_method.h"
#include "agent/hotspot_quirks.h"
#include "agent/perf_map.h"
#include "agent/sampler/jvm_sampler.h"

static jvmtiEnv *environment;
static bool reports_methods;
/* Keeps a callback that found no channel from undoing what a new attach has just enabled. */
static pthread_mutex_t switching = PTHREAD_MUTEX_INITIALIZER;

static void set_event(jvmtiEvent event, jvmtiEventMode mode)
{
    (*environment)->SetEventNotificationMode(environment, mode, event, NULL);
}

static void set_events(jvmtiEventMode mode)
{
    set_event(JVMTI_EVENT_VM_INIT, mode);
    set_event(JVMTI_EVENT_VM_DEATH, mode);
    set_event(JVMTI_EVENT_THREAD_START, mode);
    set_event(JVMTI_EVENT_THREAD_END, mode);
    set_event(JVMTI_EVENT_DYNAMIC_CODE_GENERATED, mode);
    if (reports_methods) {
        set_event(JVMTI_EVENT_COMPILED_METHOD_LOAD, mode);
        set_event(JVMTI_EVENT_COMPILED_METHOD_UNLOAD, mode);
    }
}

static bool has_listener(void)
{
    return channels_want_jvm_events() || perf_map_is_open();
}

/* Only for callbacks that the JVM makes while it holds none of its locks. */
static bool still_wanted(void)
{
    if (has_listener())
        return true;
    if (pthread_mutex_trylock(&switching) == 0) {
        if (!has_listener())
            set_events(JVMTI_DISABLE);
        pthread_mutex_unlock(&switching);
    }
    return false;
}

static void send_and_free(enum agent_record_type type, struct record *record)
{
    channels_send(type, record);
    record_deinit(record);
}

static void JNICALL on_method_load(jvmtiEnv *jvmti, jmethodID method, jint code_size,
                                   const void *code, jint location_count,
                                   const jvmtiAddrLocationMap *locations, const void *compile_info)
{
    if (!still_wanted())
        return;
    perf_map_add_method(jvmti, method, code, code_size);
    if (!channels_want_jvm_events())
        return;
    struct compiled_method compiled = {method,    code,           code_size,
                                       locations, location_count, compile_info};
    struct record record = {0};
    compiled_method_describe(jvmti, &compiled, &record);
    send_and_free(AGENT_METHOD_LOADED, &record);
}

static void JNICALL on_method_unload(jvmtiEnv *jvmti, jmethodID method, const void *code)
{
    (void)jvmti, (void)method;
    struct record record = {0};
    record_put_number(&record, (uintptr_t)code);
    send_and_free(AGENT_METHOD_UNLOADED, &record);
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *code, jint code_size)
{
    (void)jvmti;
    perf_map_add_stub(name, code, code_size);
    struct record record = {0};
    record_put_number(&record, (uintptr_t)code);
    record_put_number(&record, code_size);
    record_put_string(&record, name);
    send_and_free(AGENT_STUB, &record);
}

/* Runs on the thread itself, when it starts and again when it ends, in case it was renamed. */
static void JNICALL on_thread(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jni;
    jvmtiThreadInfo info;
    if (!still_wanted() || !channels_want_jvm_events() ||
        (*jvmti)->GetThreadInfo(jvmti, thread, &info) != JVMTI_ERROR_NONE)
        return;
    struct record record = {0};
    record_put_number(&record, syscall(SYS_gettid));
    record_put_string(&record, info.name);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)info.name);
    send_and_free(AGENT_THREAD_NAME, &record);
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    jvm_sampler_add_own_thread();
    on_thread(jvmti, jni, thread);
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    on_thread(jvmti, jni, thread);
    /* The first stubs are generated before events can be posted. */
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti, (void)jni;
    channels_wait_before_exit();
}

static bool method_events_are_safe(jvmtiEnv *jvmti)
{
    char *name = NULL, *version = NULL;
    (*jvmti)->GetSystemProperty(jvmti, "java.vm.name", &name);
    (*jvmti)->GetSystemProperty(jvmti, "java.vm.version", &version);
    bool safe = name && version && hotspot_method_events_are_safe(name, version);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)version);
    return safe;
}

static bool create_environment(JavaVM *vm)
{
    jvmtiEnv *jvmti;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK)
        return false;
    /* The least that will do: other capabilities slow the target down. */
    jvmtiCapabilities capabilities = {
        .can_generate_compiled_method_load_events = 1,
        .can_get_line_numbers = 1,
        .can_get_source_file_name = 1,
    };
    reports_methods = method_events_are_safe(jvmti) &&
                      (*jvmti)->AddCapabilities(jvmti, &capabilities) == JVMTI_ERROR_NONE;
    jvmtiEventCallbacks callbacks = {
        .VMInit = on_vm_init,
        .VMDeath = on_vm_death,
        .ThreadStart = on_thread_start,
        .ThreadEnd = on_thread,
        .CompiledMethodLoad = on_method_load,
        .CompiledMethodUnload = on_method_unload,
        .DynamicCodeGenerated = on_stub,
    };
    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));
    hotspot_enable_debug_non_safepoints(jvmti);
    environment = jvmti;
    return true;
}

bool events_prepare(JavaVM *vm, uint32_t *features)
{
    if (!environment && !create_environment(vm))
        return false;
    if (reports_methods)
        *features |= AGENT_REPORTS_METHODS;
    return true;
}

void events_enable(void)
{
    pthread_mutex_lock(&switching);
    set_events(JVMTI_ENABLE);
    pthread_mutex_unlock(&switching);
}

void events_replay(void)
{
    channels_begin_burst();
    (*environment)->GenerateEvents(environment, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    /* JDK 8 replays without keeping the methods' classes from being unloaded meanwhile. */
    jint version = 0;
    (*environment)->GetVersionNumber(environment, &version);
    if (reports_methods && (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR > 1)
        (*environment)->GenerateEvents(environment, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    channels_end_burst();
}
