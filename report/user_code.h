/* Tells the application's own code from that of the system, the JDK and language runtimes. */
#pragma once

#include "result/reader.h"

/* By frame. Free it. */
bool *find_user_frames(const struct result *result);
