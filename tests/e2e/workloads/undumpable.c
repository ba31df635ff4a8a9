/*
 * A JVMTI agent that closes its JVM's memory to other processes of the same user: as it is loaded,
 * or with the option `late` once the JVM has started.
 */
#include <jvmti.h>
#include <string.h>
#include <sys/prctl.h>

static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)jni, (void)thread;
    prctl(PR_SET_DUMPABLE, 0);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    if (!options || strcmp(options, "late") != 0)
        return prctl(PR_SET_DUMPABLE, 0);
    jvmtiEnv *jvmti;
    jvmtiEventCallbacks callbacks = {.VMInit = on_init};
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks)) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
}
