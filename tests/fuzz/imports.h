#pragma once

#include "result/import.h"

/* Imports the bytes if they are of this format. What is accepted must open, with all its samples.
 */
void fuzz_import(const struct import_format *format, struct cursor bytes,
                 struct import_request request);
