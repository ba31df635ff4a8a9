/* Where prof.h enters the agent. */
#define PROF_DISABLE
#include "agent/api/prof.h"
#include "agent/api/requests.h"
#include "agent/libc_support.h"

EXPORT void prof_api_request(int request, const char *name);

void prof_api_request(int request, const char *name)
{
    switch (request) {
    case PROF_PAUSE_:
        request_control(AGENT_PAUSE);
        break;
    case PROF_RESUME_:
        request_control(AGENT_RESUME);
        break;
    case PROF_MARK_:
        request_mark(name);
        break;
    case PROF_TASK_BEGIN_:
        request_task_begin(name);
        break;
    case PROF_TASK_END_:
        request_innermost_task_end();
        break;
    default: /* from a later header */
        break;
    }
}
