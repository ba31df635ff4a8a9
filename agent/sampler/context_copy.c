#include "agent/sampler/context_copy.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/sampler/context_x86_64.h"

enum {
    PAGE_BYTES = 4096,
    REGISTERS_SIZE = SAMPLE_REGISTER_COUNT * sizeof(uint64_t),
};

/* The kernel reads the new mask before it finds that there is no such way to set one. */
static bool is_readable(uint64_t address)
{
    return syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) < 0 && errno == EINVAL;
}

/* Beyond a stack whose root is not known, another thread might unmap a page that we have tried. */
static size_t copy_without_kernel(uint8_t *out, uint64_t sp, size_t size, bool has_root)
{
    uint64_t first_page = sp - sp % PAGE_BYTES, end = first_page;
    while (end < sp + size && is_readable(end))
        end += PAGE_BYTES;
    if (end == first_page)
        return 0;
    if (!has_root || end < sp + size)
        size = first_page + PAGE_BYTES - sp < size ? first_page + PAGE_BYTES - sp : size;
    memcpy(out, (const void *)sp, size);
    return size;
}

/*
 * A coroutine's stack can lie below a thread's own data too. The guard page of that thread's stack
 * is then in between, but the first thread has none there.
 */
static bool is_one_stack(pid_t tid, uint64_t root)
{
    return root != (uint64_t)pthread_self() || tid != getpid();
}

/* By the kernel, which stops at a page that cannot be read where we would crash. */
static size_t copy_stack(uint8_t *out, pid_t tid, uint64_t sp, size_t size, size_t depth)
{
    struct iovec to = {out, size}, from = {(void *)sp, size};
    long copied = syscall(SYS_process_vm_readv, tid, &to, 1L, &from, 1L, 0L);
    if (copied >= 0)
        return copied;
    return errno == EFAULT
               ? 0
               : copy_without_kernel(out, sp, size, size == depth && is_one_stack(tid, sp + depth));
}

bool context_copy_send(struct sample_memory *memory, const ucontext_t *context,
                       const struct context_sample *sample)
{
    pid_t tid = (pid_t)syscall(SYS_gettid);
    uint64_t sp = context_stack_pointer(context);
    /* The kernel puts those random bytes just above the first stack. */
    size_t depth = sample_stack_depth(sp, (uint64_t)pthread_self(), getauxval(AT_RANDOM));
    size_t size = sample_copy_size(depth, sample->stack_limit);
    size_t stack_offset = sample->preamble_size + REGISTERS_SIZE;
    struct sample_draft draft;
    if (!sample_ring_reserve(memory, sample->type, tid, sample->object, stack_offset + size,
                             &draft)) {
        memory->dropped++;
        return false;
    }
    if (sample->preamble)
        memcpy(draft.data, sample->preamble, sample->preamble_size);
    context_copy_registers(context, (uint64_t *)(draft.data + sample->preamble_size));
    size_t copied = copy_stack(draft.data + stack_offset, tid, sp, size, depth);
    int cpu = sched_getcpu();
    draft.record->cpu = cpu < 0 ? 0 : cpu;
    draft.record->weight = sample->weight;
    draft.record->data_size = stack_offset + copied;
    draft.record->stack_is_full = copied == size && size != depth;
    sample_ring_commit(&draft);
    return true;
}
