/*
 * A sampled object gets a tag, which keeps nothing alive, and the JVM reports the tag when it has
 * collected the object. All of it is in a JVMTI environment of its own, since disposing of that is
 * the one way to drop the tags without stopping the JVM. Only a Java thread may, so the first
 * sample after the collector has gone does it.
 */
#include "agent/allocation/java_allocations.h"

#include <errno.h>
#include <jvmti.h>
#include <pthread.h>
#include <unistd.h>

#include "agent/allocation/sender.h"

#ifdef JVMTI_HEADER_LACKS_SAMPLING

void java_allocations_start(JavaVM *vm, const struct channel_address *collector)
{
    (void)vm;
    if (channel_await_allocation_order(collector->token))
        channel_answer_allocation_order(collector->token, ALLOCATIONS_NOT_BUILT);
}

void java_allocations_stop(const struct channel_address *collector)
{
    (void)collector;
}

#else

enum {
    JVM_DEFAULT_INTERVAL = 512 << 10,
    VERSION_11 = JVMTI_VERSION_INTERFACE_JVMTI | 11 << JVMTI_VERSION_SHIFT_MAJOR,
};

static struct sender sender = {.ring.prefix = ALLOCATION_MEMORY_PREFIX};
static _Atomic jlong last_tag;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static jvmtiEnv *_Atomic environment;
static char served_token[AGENT_TOKEN_SIZE + 1]; /* empty if there is no collector */
static int memory_fd;

/* Call with the lock held. A thread uses the environment only from within the sample memory. */
static void dispose_if_unused(void)
{
    jvmtiEnv *jvmti = environment;
    if (!jvmti || sender.ring.shared)
        return;
    environment = NULL;
    (*jvmti)->SetHeapSamplingInterval(jvmti, JVM_DEFAULT_INTERVAL);
    (*jvmti)->DisposeEnvironment(jvmti);
}

static void sample(jvmtiEnv *jvmti, struct sample_memory *memory, jobject object, jclass class,
                   uint64_t size)
{
    struct choice choice;
    if (!sender_choose(&sender, memory, size, &choice))
        return;
    jlong tag = choice.is_watched ? ++last_tag : 0;
    if (tag && (*jvmti)->SetTag(jvmti, object, tag) == JVMTI_ERROR_NONE) {
        choice.preamble.id = tag;
        sender.watched++;
    }
    char *signature = NULL;
    (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL);
    sender_send(memory, size, signature, &choice.preamble);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
}

static void JNICALL on_allocation(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                                  jclass class, jlong size)
{
    (void)jni, (void)thread;
    int saved_errno = errno;
    struct sample_memory *memory = sample_ring_enter(&sender.ring);
    if (memory) {
        if (jvmti == environment)
            sample(jvmti, memory, object, class, size);
        sample_ring_leave(&sender.ring);
    } else if (pthread_mutex_trylock(&lock) == 0) {
        dispose_if_unused();
        pthread_mutex_unlock(&lock);
    }
    errno = saved_errno;
}

/* These two may run while the JVM stands still, and must not call it. */

static void JNICALL on_free(jvmtiEnv *jvmti, jlong tag)
{
    if (jvmti != environment)
        return;
    sender.watched--;
    sender_tell(&sender, SAMPLE_FREED, tag);
}

static void JNICALL on_collection_end(jvmtiEnv *jvmti)
{
    (void)jvmti;
    sender_tell(&sender, SAMPLE_COLLECTED, 0);
}

static enum allocation_answer create_environment(JavaVM *vm)
{
    jvmtiEnv *jvmti;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, VERSION_11) != JNI_OK)
        return ALLOCATIONS_UNSUPPORTED;
    /* HotSpot gives the first to only one environment. */
    jvmtiCapabilities capabilities = {
        .can_generate_sampled_object_alloc_events = 1,
        .can_tag_objects = 1,
        .can_generate_object_free_events = 1,
        .can_generate_garbage_collection_events = 1,
    };
    if ((*jvmti)->AddCapabilities(jvmti, &capabilities) != JVMTI_ERROR_NONE) {
        (*jvmti)->DisposeEnvironment(jvmti);
        return ALLOCATIONS_TAKEN;
    }
    jvmtiEventCallbacks callbacks = {.SampledObjectAlloc = on_allocation,
                                     .ObjectFree = on_free,
                                     .GarbageCollectionFinish = on_collection_end};
    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));
    environment = jvmti;
    return ALLOCATIONS_STARTED;
}

static bool enable(jvmtiEnv *jvmti, jvmtiEvent event)
{
    return (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, event, NULL) == JVMTI_ERROR_NONE;
}

/* Call with the lock held. */
static void stop_serving(void)
{
    sample_ring_close(&sender.ring);
    close(memory_fd);
    served_token[0] = '\0';
}

static enum allocation_answer start(JavaVM *vm, const struct channel_address *collector,
                                    uint32_t interval)
{
    if (served_token[0])
        return strcmp(served_token, collector->token) == 0 ? ALLOCATIONS_STARTED
                                                           : ALLOCATIONS_TAKEN;
    dispose_if_unused();
    enum allocation_answer answer = environment ? ALLOCATIONS_TAKEN : create_environment(vm);
    if (answer != ALLOCATIONS_STARTED)
        return answer;
    sender.interval = interval;
    sender.watched = 0;
    jvmtiEnv *jvmti = environment;
    if ((memory_fd = sample_ring_open(&sender.ring, collector, false)) >= 0) {
        memcpy(served_token, collector->token, sizeof(served_token));
        if ((*jvmti)->SetHeapSamplingInterval(jvmti, (jint)interval) == JVMTI_ERROR_NONE &&
            enable(jvmti, JVMTI_EVENT_OBJECT_FREE) &&
            enable(jvmti, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH) &&
            enable(jvmti, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC))
            return ALLOCATIONS_STARTED;
        stop_serving();
    }
    dispose_if_unused();
    return ALLOCATIONS_FAILED;
}

void java_allocations_start(JavaVM *vm, const struct channel_address *collector)
{
    uint32_t interval = channel_await_allocation_order(collector->token);
    if (!interval)
        return;
    pthread_mutex_lock(&lock);
    enum allocation_answer answer = start(vm, collector, interval);
    pthread_mutex_unlock(&lock);
    channel_answer_allocation_order(collector->token, answer);
    /* The collector may have gone meanwhile. */
    if (channel_state(collector->token) == CHANNEL_CLOSED)
        java_allocations_stop(collector);
}

void java_allocations_stop(const struct channel_address *collector)
{
    pthread_mutex_lock(&lock);
    if (strcmp(served_token, collector->token) == 0)
        stop_serving();
    pthread_mutex_unlock(&lock);
}

#endif
