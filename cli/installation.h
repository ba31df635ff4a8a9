#pragma once

#include "common/error.h"

/*
 * The absolute path of a file that was installed with prof, such as "lib/libprofagent.so", wherever
 * the installation has been moved. The file may not exist. The caller owns the result.
 */
char *installation_path(const char *relative_path, struct error *error);
