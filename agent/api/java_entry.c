/* The native methods of prof.Prof, which HotSpot finds in a loaded agent with no System.load. */
#include <jni.h>

#include "agent/api/requests.h"

#define NATIVE_METHOD(result, name, ...)                                                           \
    JNIEXPORT result JNICALL Java_prof_Prof_##name(__VA_ARGS__);                                   \
    JNIEXPORT result JNICALL Java_prof_Prof_##name(__VA_ARGS__)

/* Calling it is how the class finds out whether the agent is there. */
NATIVE_METHOD(void, probe, JNIEnv *jni, jclass class)
{
    (void)jni, (void)class;
}

NATIVE_METHOD(void, sendPaused, JNIEnv *jni, jclass class, jboolean is_paused)
{
    (void)jni, (void)class;
    request_control(is_paused ? AGENT_PAUSE : AGENT_RESUME);
}

NATIVE_METHOD(void, sendMark, JNIEnv *jni, jclass class, jstring name)
{
    (void)class;
    const char *text = requests_are_heard() ? (*jni)->GetStringUTFChars(jni, name, NULL) : NULL;
    if (!text)
        return;
    request_mark(text);
    (*jni)->ReleaseStringUTFChars(jni, name, text);
}

NATIVE_METHOD(jlong, sendTaskBegin, JNIEnv *jni, jclass class, jstring name)
{
    (void)class;
    const char *text = requests_are_heard() ? (*jni)->GetStringUTFChars(jni, name, NULL) : NULL;
    if (!text)
        return NO_TASK;
    task_handle task = request_task_begin(text);
    (*jni)->ReleaseStringUTFChars(jni, name, text);
    return task;
}

NATIVE_METHOD(void, sendTaskEnd, JNIEnv *jni, jclass class, jlong task)
{
    (void)jni, (void)class;
    request_task_end(task);
}
