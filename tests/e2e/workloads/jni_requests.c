/* Leaves a mark when a JVM loads it. */
#include <jni.h>

#include "agent/api/prof.h"

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved)
{
    (void)vm, (void)reserved;
    prof_mark("from JNI");
    return JNI_VERSION_1_6;
}
