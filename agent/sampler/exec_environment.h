/*
 * After a chroot or a change of user a preloaded library may be out of reach, and the dynamic
 * loader of each program from then on would print a warning. So the execv family takes it out of
 * their LD_PRELOAD, which is safe in a child of vfork.
 */
#pragma once

/* A slash and its own name, from each library that links exec_environment.c. */
extern const char preloaded_path_end[];
