/*
 * Preloaded into Turnover.java: counts the bytes that the agent's own code has from malloc, which
 * are far too few to be seen among the JVM's. Such a block ends in a tag.
 */
#include <jni.h>
#include <link.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "common/agent_wire.h"

#define TAG UINT64_C(0x746e6567612d7970)

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void libc_free(void *block) __asm__("__libc_free");

static _Atomic uintptr_t agent_start, agent_size;
static _Atomic long agent_bytes, agent_calls;

static bool is_agent(const void *caller)
{
    return (uintptr_t)caller - agent_start < agent_size;
}

static uint64_t *tag_of(void *block)
{
    return (uint64_t *)((char *)block + malloc_usable_size(block)) - 1;
}

static void *count(void *block)
{
    if (block) {
        *tag_of(block) = TAG ^ (uintptr_t)block;
        agent_bytes += (long)malloc_usable_size(block);
        agent_calls++;
    }
    return block;
}

static void *uncount(void *block)
{
    if (block && *tag_of(block) == (TAG ^ (uintptr_t)block)) {
        *tag_of(block) = 0;
        agent_bytes -= (long)malloc_usable_size(block);
    }
    return block;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
void *malloc(size_t size)
{
    return is_agent(__builtin_return_address(0)) ? count(libc_malloc(size + sizeof(TAG)))
                                                 : libc_malloc(size);
}

void *calloc(size_t items, size_t size)
{
    return is_agent(__builtin_return_address(0)) ? count(libc_calloc(1, items * size + sizeof(TAG)))
                                                 : libc_calloc(items, size);
}

void *realloc(void *block, size_t size)
{
    return is_agent(__builtin_return_address(0))
               ? count(libc_realloc(uncount(block), size + sizeof(TAG)))
               : libc_realloc(uncount(block), size);
}

void free(void *block)
{
    libc_free(uncount(block));
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static int find_agent(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size, (void)context;
    for (int i = 0; strstr(library->dlpi_name, AGENT_LIBRARY) && i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type == PT_LOAD && library->dlpi_phdr[i].p_flags & PF_X) {
            agent_start = library->dlpi_addr + library->dlpi_phdr[i].p_vaddr;
            agent_size = library->dlpi_phdr[i].p_memsz;
        }
    }
    return 0;
}

jint JNI_OnLoad(JavaVM *vm, void *reserved)
{
    (void)vm, (void)reserved;
    dl_iterate_phdr(find_agent, NULL);
    return JNI_VERSION_1_6;
}

jlong Java_Turnover_allBytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (jlong)(heap.uordblks + heap.hblkhd);
}

jlong Java_Turnover_agentBytes(void)
{
    return agent_bytes;
}

jlong Java_Turnover_agentCalls(void)
{
    return agent_calls;
}
