/* A JVMTI agent that closes its JVM's memory to other processes of the same user. */
#include <jvmti.h>
#include <sys/prctl.h>

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)vm, (void)options, (void)reserved;
    return prctl(PR_SET_DUMPABLE, 0);
}
