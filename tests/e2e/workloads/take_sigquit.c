/* A JNI library that gives SIGQUIT to HANDLER: SIG_DFL, SIG_IGN or quit. */
#include <jni.h>
#include <signal.h>
#include <unistd.h>

#ifndef HANDLER
#define HANDLER quit
#endif

void quit(int number)
{
    _exit(number);
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved)
{
    (void)vm, (void)reserved;
    signal(SIGQUIT, HANDLER);
    return JNI_VERSION_1_6;
}
