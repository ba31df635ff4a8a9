/* The sum of several results. */
#pragma once

#include "result/reader.h"

/* Adds `other` as further parts, which start where `result` ends. `result` then owns it. */
void result_merge(struct result *result, struct result *other);
