#pragma once

#include "result/model.h"

/* What a thread of a JVM is for, by its name. */
enum thread_kind jvm_thread_kind(const char *name);
