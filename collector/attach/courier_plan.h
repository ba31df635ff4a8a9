#pragma once

#include "collector/attach/courier.h"

/* Does not allow a signal. Deinitialise the plan whether this fails or not. */
bool courier_plan_init(struct courier_plan *plan, pid_t pid, const char *agent_path,
                       const char *token, struct error *error);
void courier_plan_deinit(struct courier_plan *plan);
