#pragma once

#include <stddef.h>

/*
 * Maps a new memfd, named `prefix` plus `token`, whose size neither side can change: so neither
 * can give the other a SIGBUS. Returns NULL with errno, or the memory and its descriptor.
 */
void *sealed_memory_create(const char *prefix, const char *token, size_t size, int *fd);
