/* The kernel's descriptions of its tracepoints. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"
#include "common/error.h"

/*
 * Appends a file, such as "format", of the tracepoint `name`, which is SUBSYSTEM:EVENT. Where
 * tracefs is not mounted it is read through a mount that no one else sees.
 */
bool tracefs_read(const char *name, const char *file, struct buffer *out, struct error *error);
bool tracefs_event_id(const char *name, uint64_t *id, struct error *error);
