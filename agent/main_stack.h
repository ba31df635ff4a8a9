/*
 * Fits perf_event's copies to the stack of the thread that starts the JVM.
 *
 * The kernel copies 64 KB, or up to the first page that is not present, and the thread pays for
 * each byte. Most stacks end under the guard page of another. This one ends under a library, so we
 * keep that library's first page out of the page table. Whoever needs it faults it in again.
 */
#pragma once

/* Call on that thread, before any other calls main_stack_fence(). */
void main_stack_prepare(void);

/* Call from time to time, on any thread, since looking up a symbol brings the page back. */
void main_stack_fence(void);
