#include "agent/api/jit_entry.h"

#include <errno.h>
#include <pthread.h>

#include "agent/api/requests.h"
#include "agent/channel.h"

/* The numbers and layouts of jitprofiling.h. */
enum {
    METHOD_LOADED = 13,
    METHOD_LOADED_V2 = 21,
    METHOD_LOADED_V3 = 22,
    MAX_LINES = 1 << 16,
};

struct ijit_method {
    unsigned id;
    const char *name;
    const void *address;
    unsigned size;
    unsigned line_count;
    const struct {
        unsigned end_offset;
        unsigned line;
    } * lines;
    union {
        struct {
            unsigned class_id;
            const char *class_name;
            const char *file;
        } first;
        struct {
            const char *class_name;
            const char *file;
            const char *module;
        } later;
    };
};

bool prof_api_jit_is_heard(void)
{
    return requests_are_heard();
}

bool prof_api_jit_notify(unsigned event, const void *data)
{
    const struct ijit_method *method = data;
    bool is_later = event == METHOD_LOADED_V2 || event == METHOD_LOADED_V3;
    if ((event != METHOD_LOADED && !is_later) || !method || !requests_are_heard())
        return false;
    /* Closing a channel is a cancellation point, and happens under a lock. */
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct record record = {0};
    record_put_number(&record, (uintptr_t)method->address);
    record_put_number(&record, method->size);
    record_put_string(&record, method->name);
    record_put_string(&record, is_later ? method->later.file : method->first.file);
    record_put_string(&record, is_later ? method->later.module : NULL);
    for (unsigned i = 0; method->lines && i < method->line_count && i < MAX_LINES; i++) {
        record_put_number(&record, method->lines[i].end_offset);
        record_put_number(&record, method->lines[i].line);
    }
    bool was_taken = channels_send(AGENT_JIT_CODE, &record);
    record_deinit(&record);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return was_taken;
}
