/*
 * A small JIT that reports by iJIT_NotifyEvent(). It puts two pairs of functions at one address,
 * one pair after the other, and runs each for the given milliseconds of CPU time.
 */
#if __has_include(<jitprofiling.h>)
#include <jitprofiling.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum {
    CALLER_SIZE = 14
};

/* Neither keeps a frame pointer. */
static const char code[] = "\x48\x83\xec\x18"     /* caller: sub rsp, 24 */
                           "\xe8\x05\x00\x00\x00" /* call hot */
                           "\x48\x83\xc4\x18\xc3" /* add rsp, 24; ret */
                           "\xb9\x00\x00\x08\x00" /* hot: mov ecx, 0x80000 */
                           "\xff\xc9\x75\xfc"     /* dec ecx; jnz back */
                           "\xc3";

static void report(char *memory, char *caller_name, char *hot_name)
{
    iJIT_Method_Load caller = {iJIT_GetNewMethodID(), caller_name, memory, CALLER_SIZE};
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED, &caller);
    LineNumberInfo lines[] = {{5, 10}, {9, 11}, {10, 12}};
    iJIT_Method_Load_V2 hot = {iJIT_GetNewMethodID(),
                               hot_name,
                               memory + CALLER_SIZE,
                               10,
                               3,
                               lines,
                               .source_file_name = "garden.toy",
                               .module_name = "toy"};
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED_V2, &hot);
}

static __attribute__((noipa)) void run(char *memory, long milliseconds)
{
    for (clock_t end = clock() + milliseconds * 1000; clock() < end;)
        ((void (*)(void))memory)();
}

int main(int argc, char **argv)
{
    char *memory = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || memory == MAP_FAILED || iJIT_IsProfilingActive() != iJIT_SAMPLING_ON)
        return 1;
    memcpy(memory, code, sizeof(code));
    report(memory, "first_caller", "first_hot");
    run(memory, strtol(argv[1], NULL, 10));
    report(memory, "second_caller", "second_hot");
    run(memory, strtol(argv[1], NULL, 10));
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_SHUTDOWN, NULL);
    return 0;
}
#endif
