/* The collector's end of a program's sample memory. See common/sample_wire.h. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/sample_wire.h"

enum {
    SAMPLE_MAX_NAME_SIZE = 1024,
    /* Of one process at a time. A record can name any thread, and each costs us memory. */
    SAMPLE_MAX_THREADS = 1 << 18,
};

struct sample_link {
    struct sample_memory *shared; /* the target can write anything here at any time */
    uint64_t inode;
    /* Copied from it at the start. */
    pid_t inner_pid, inner_parent_pid;
    bool is_forked;
    uint64_t start_ns;
    char name[SAMPLE_NAME_SIZE];

    uint64_t round;     /* the cursor's value at the start of the half that is being filled */
    uint64_t next, end; /* cursor values: what is left to read of the other half */
    uint64_t dropped;
};

/* NULL unless `fd`, which stays the caller's, is sample memory. */
struct sample_link *sample_link_create(int fd);
/* The agent then stops. */
void sample_link_destroy(struct sample_link *link);

/* The sizes have been checked, and the time is not in the future. */
typedef void sample_record_handler(void *context, const struct sample_record *record,
                                   const char *name, const uint8_t *data);

bool sample_link_has_records(const struct sample_link *link);
/* Takes the records that are whole, and returns how many samples were lost since the last call. */
uint64_t sample_link_drain(struct sample_link *link, sample_record_handler *handle, void *context);
