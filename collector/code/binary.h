/* A file that targets have mapped as code, held open or copied so that it cannot change under us.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "collector/target_memory.h"
#include "common/array.h"
#include "common/buffer.h"
#include "common/map.h"
#include "native/unwind_table.h"

#define VDSO_PATH "[vdso]"

/* An executable mapping, as the kernel describes it. */
struct mapping_event {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t device;
    uint64_t inode;
    uint64_t generation; /* of the inode; 0 if unknown */
    const char *path;
};

struct binary {
    /* Both threads read these. They are set before the first frame in the binary is queued. */
    char *path;
    int fd;               /* or -1 */
    struct buffer memory; /* the contents, where there is no file to be had */
    int root_fd; /* of the process that it was first sampled in, for debug files; -1 if ours */

    /* The unwinding thread's own. */
    uint32_t references;
    uint64_t device;
    uint64_t inode;
    uint64_t generation;
    uint64_t version; /* from the size and time of the file, as it was opened */
    bool loaded;
    struct elf_image *image; /* NULL if the contents cannot be had */
    struct unwind_table *table;

    /* The recorder's own. */
    struct binary_names *names;

    /* A sweep uses these while the recorder is idle. */
    uint32_t unnamed_copies; /* of its code, for which the recorder needs `names` */
    bool is_unmapped;        /* only they keep it */
};

struct binary_store {
    ARRAY(struct binary *) binaries;
    struct map current; /* by device and inode */
    size_t open_files;
    size_t max_open_files;
    void (*destroy_names)(struct binary_names *names);
};

void binary_store_init(struct binary_store *store, size_t max_open_files,
                       void (*destroy_names)(struct binary_names *names));
void binary_store_deinit(struct binary_store *store);
/* Frees what no process maps. No queued sample may be left. */
void binary_store_sweep(struct binary_store *store);

/* Counts a reference, which the caller gives up by decrementing `references`. */
struct binary *binary_store_get(struct binary_store *store, pid_t pid,
                                const struct mapping_event *mapping);

/* Makes `image` and `table`, if it can. `mapping` is one of this binary in `memory`'s process. */
void binary_load(struct binary *binary, const struct mapping_event *mapping,
                 struct target_memory *memory);

/* Another view of the contents, for another thread; or NULL. */
struct elf_image *binary_create_image(const struct binary *binary);
