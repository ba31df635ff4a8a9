/*
 * The messages between a prof here and one that ssh has started there, on ssh's stdin and stdout.
 * Everything goes over this one connection, so the user logs in once, and no shell sees the
 * target's arguments. Neither side trusts the other's.
 */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

#define REMOTE_ACTION "serve-remote"
/* The first line that the far prof writes. A login script may have written others. */
#define LINK_GREETING "prof-remote " PROF_VERSION

enum message_type {
    /* To there. */
    MESSAGE_ARGUMENT,
    MESSAGE_START,
    MESSAGE_INPUT, /* empty at its end; the next waits for MESSAGE_INPUT_TAKEN */
    MESSAGE_SIGNAL,
    MESSAGE_UNREAD,   /* nobody reads a stream any more; its descriptor, as one byte */
    MESSAGE_RECEIVED, /* the result has arrived, so it can be deleted there */
    /* To here. */
    MESSAGE_PLACE, /* of the result there */
    MESSAGE_INPUT_TAKEN,
    MESSAGE_STDOUT,
    MESSAGE_STDERR,
    MESSAGE_FILE,
    MESSAGE_FILE_DATA,
    MESSAGE_DONE, /* the exit status, as one byte */
    MESSAGE_ALIVE,
};

enum {
    LINK_BLOCK_SIZE = 64 << 10
};

struct link {
    int in;
    int out;
    bool is_broken; /* by either of these calls, which then do nothing more */
};

void link_send(struct link *link, enum message_type type, const void *bytes, size_t size);
void link_send_text(struct link *link, enum message_type type, const char *text);
/* Waits for a whole message, which replaces the contents of `body`. */
bool link_receive(struct link *link, enum message_type *type, struct buffer *body);

/* The files of a result that travel, as patterns for glob(). NULL-terminated. */
extern const char *const link_result_files[];
