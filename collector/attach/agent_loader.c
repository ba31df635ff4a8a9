#include "collector/attach/agent_loader.h"

bool agent_load(UNUSED struct agent_load_request *request, struct error *error)
{
    return error_set(error, "it was running already");
}
