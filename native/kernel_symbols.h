/* The running kernel's function names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KERNEL_SYMBOLS_PATH "/proc/kallsyms"

struct kernel_symbols;

struct kernel_symbol {
    const char *name;
    const char *module; /* "vmlinux", or a kernel module's name */
    uint64_t start_address;
};

/*
 * Begins to read a file in the format of /proc/kallsyms, on a thread of its own: the kernel takes
 * tens of milliseconds to print it. Unreadable or hidden addresses give no symbols.
 */
struct kernel_symbols *kernel_symbols_create(const char *path);
void kernel_symbols_destroy(struct kernel_symbols *symbols);

/* Waits until the file is read. The strings live as long as `symbols`. */
bool kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address,
                         struct kernel_symbol *symbol);
