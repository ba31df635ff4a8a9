/*
 * After a chroot or a change of user the agent may be out of reach, and the dynamic loader of each
 * program from then on would print a warning. So it is taken out of their LD_PRELOAD.
 * Both are safe in a child of vfork.
 */
#pragma once

#include <stddef.h>

/* The room that a copy without the agent needs; 0 if the environment can stay as it is. */
size_t exec_environment_size(char *const *environment);
char *const *exec_environment_copy(char *const *environment, void *room);
