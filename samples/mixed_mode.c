/* The native half of MixedMode.java. */
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>

JNIEXPORT jdouble JNICALL Java_MixedMode_forEachBatch(JNIEnv *env, jclass type, jint batches)
{
    jmethodID process_batch = (*env)->GetStaticMethodID(env, type, "processBatch", "(I)D");
    double sum = 0;
    for (jint batch = 0; batch < batches && !(*env)->ExceptionCheck(env); batch++)
        sum += (*env)->CallStaticDoubleMethod(env, type, process_batch, batch);
    return sum;
}

/* Not inlined, so that the stack has a plain C frame between the JNI function and libc. */
__attribute__((noinline)) static double through_text(double number)
{
    char text[32];
    snprintf(text, sizeof(text), "%.17g", number);
    return strtod(text, NULL);
}

JNIEXPORT jdouble JNICALL Java_MixedMode_roundTrip(JNIEnv *env, jclass type, jint first, jint count)
{
    (void)env;
    (void)type;
    double sum = 0;
    for (jint i = first; i < first + count; i++)
        sum += through_text(i / 7.0);
    return sum;
}
