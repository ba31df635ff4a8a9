/* The far end of a remote collection. */
#pragma once

#include "common/error.h"

/*
 * Runs `program`, which is prof, with the arguments that arrive on stdin, relays its streams, and
 * sends its result. If the connection drops, the collection ends as on SIGTERM, and its result
 * stays.
 */
bool remote_serve(const char *program, struct error *error);
