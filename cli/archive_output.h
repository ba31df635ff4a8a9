#pragma once

#include "result/archive.h"

/* Finishes the archive, and writes it whole or not at all. */
bool write_archive(struct result_archive *archive, const char *path, struct error *error);
