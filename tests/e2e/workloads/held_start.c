/*
 * An agent, =FILE, that holds the JVM just before it is live: its signal handlers and dispatcher
 * are in place. Prints "ready", and goes on once the file exists.
 */
#include <jvmti.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char *gate;

static void JNICALL hold(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti, (void)jni;
    puts("ready");
    fflush(stdout);
    while (access(gate, F_OK) != 0)
        continue;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    jvmtiEnv *jvmti;
    jvmtiEventCallbacks callbacks = {.VMStart = hold};
    gate = strdup(options);
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks)) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_START, NULL);
}
