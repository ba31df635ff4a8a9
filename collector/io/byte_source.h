/* The bytes that the targets read and write, by stack and by file. It takes root's privileges. */
#pragma once

#include "collector/source.h"
#include "collector/target.h"

struct source *byte_source_create(const struct target *target, struct error *error);
