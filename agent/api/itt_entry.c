/*
 * Where a program that is instrumented for VTune enters the agent. ITT's static part, which is
 * linked into the program, loads the library that INTEL_LIBITTNOTIFY64 names and looks each of its
 * functions up. One that is not here does nothing.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/api/requests.h"
#include "agent/libc_support.h"

#define ITT_FUNCTION(result, name, ...)                                                            \
    EXPORT result __itt_##name(__VA_ARGS__);                                                       \
    result __itt_##name(__VA_ARGS__)
#define IGNORED __attribute__((unused))

/* The layouts of ittnotify.h. The static part makes some of these itself, before it loads us. */
struct itt_domain {
    int is_enabled;
    const char *name;
    void *wide_name;
    int reserved_number;
    void *reserved_pointer;
    struct itt_domain *next;
};

struct itt_string {
    const char *text;
    void *wide_text;
    int reserved_number;
    void *reserved_pointer;
    struct itt_string *next;
};

struct itt_id {
    unsigned long long parts[3];
};

enum {
    ITT_SCOPE_HOST = 1,
    BUCKET_COUNT = 4096,
    MAX_NAME_BYTES = 16 << 20,
};

/* A program may keep a domain or a string for ever, or ask for it again at every use. */
struct name {
    struct itt_domain domain;
    struct itt_string string;
    struct name *next;
    char text[];
};

static struct name *_Atomic buckets[BUCKET_COUNT];
static atomic_size_t name_bytes;
static struct name beyond_limit = {.domain = {.is_enabled = 1, .name = ""},
                                   .string.text = "[too many names]"};

/* Takes no lock, which a fork could leave held. Two threads may both add a name, to no harm. */
static struct name *intern(const char *text)
{
    size_t hash = 0, length = 0;
    for (; text[length]; length++)
        hash = hash * 31 + (unsigned char)text[length];
    struct name *_Atomic *bucket = &buckets[hash % BUCKET_COUNT], *name;
    for (name = *bucket; name; name = name->next)
        if (strcmp(name->text, text) == 0)
            return name;
    size_t size = sizeof(*name) + length + 1;
    if (name_bytes + size > MAX_NAME_BYTES || !(name = calloc(1, size)))
        return &beyond_limit;
    name_bytes += size;
    memcpy(name->text, text, length + 1);
    name->domain.is_enabled = 1;
    name->domain.name = name->string.text = name->text;
    while (!atomic_compare_exchange_weak(bucket, &name->next, name))
        continue;
    return name;
}

static const char *text_of(const struct itt_string *string)
{
    return string ? string->text : NULL;
}

/* Without it, the static part asks only for the oldest functions. */
ITT_FUNCTION(const char *, api_version, void)
{
    return "prof " PROF_VERSION;
}

ITT_FUNCTION(struct itt_domain *, domain_create, const char *name)
{
    return name ? &intern(name)->domain : NULL;
}

ITT_FUNCTION(struct itt_string *, string_handle_create, const char *name)
{
    return name ? &intern(name)->string : NULL;
}

ITT_FUNCTION(void, pause, void)
{
    request_control(AGENT_PAUSE);
}

ITT_FUNCTION(void, resume, void)
{
    request_control(AGENT_RESUME);
}

ITT_FUNCTION(void, detach, void)
{
    request_control(AGENT_DETACH);
}

ITT_FUNCTION(void, pause_scoped, int scope)
{
    if (scope & ITT_SCOPE_HOST)
        request_control(AGENT_PAUSE);
}

ITT_FUNCTION(void, resume_scoped, int scope)
{
    if (scope & ITT_SCOPE_HOST)
        request_control(AGENT_RESUME);
}

ITT_FUNCTION(void, marker, IGNORED const struct itt_domain *domain, IGNORED struct itt_id id,
             const struct itt_string *name, IGNORED int scope)
{
    request_mark(text_of(name));
}

ITT_FUNCTION(void, task_begin, IGNORED const struct itt_domain *domain, IGNORED struct itt_id id,
             IGNORED struct itt_id parent, const struct itt_string *name)
{
    request_task_begin(text_of(name));
}

ITT_FUNCTION(void, task_begin_fn, IGNORED const struct itt_domain *domain, IGNORED struct itt_id id,
             IGNORED struct itt_id parent, void *function)
{
    Dl_info symbol = {0};
    char name[32];
    dladdr(function, &symbol);
    snprintf(name, sizeof(name), "func@%#lx", (uintptr_t)function - (uintptr_t)symbol.dli_fbase);
    request_task_begin(symbol.dli_sname ? symbol.dli_sname : name);
}

ITT_FUNCTION(void, task_end, IGNORED const struct itt_domain *domain)
{
    request_innermost_task_end();
}

/* These take times on the program's own clock. They nest with the others, but are not reported. */
ITT_FUNCTION(void, task_begin_ex, void)
{
    request_task_begin(NULL);
}

ITT_FUNCTION(void, task_begin_fn_ex, void)
{
    request_task_begin(NULL);
}

ITT_FUNCTION(void, task_end_ex, void)
{
    request_innermost_task_end();
}
