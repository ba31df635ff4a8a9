/*
 * Pause and resume prof, leave marks, and name tasks, from inside a C or C++ program.
 *
 * There is nothing to link (before glibc 2.34, add -ldl). Where the program is not profiled, a call
 * does nothing. Any thread may call; no signal handler. -DPROF_DISABLE compiles the calls away.
 */
#ifndef PROF_H
#define PROF_H

#ifndef PROF_DISABLE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>
#endif

/* Names that end in an underscore are private. Compiled programs depend on these numbers. */
enum prof_request_ {
    PROF_PAUSE_ = 1,
    PROF_RESUME_ = 2,
    PROF_MARK_ = 3,
    PROF_TASK_BEGIN_ = 4,
    PROF_TASK_END_ = 5
};

#ifdef PROF_DISABLE

static __inline__ void prof_send_(enum prof_request_ request, const char *name)
{
    (void)request;
    (void)name;
}

#else

typedef void (*prof_entry_)(int request, const char *name);

static __inline__ prof_entry_ prof_find_entry_(void)
{
    union {
        void *address;
        prof_entry_ function;
    } entry = {NULL};
    int saved_errno = errno;
    /* A setuid program must not trust its environment, and a static one has no loader. */
    if (!getauxval(AT_SECURE) && getauxval(AT_BASE)) {
        const char *path = getenv("PROF_API_LIBRARY");
        /* A JVM may have the agent already. */
        void *library = dlopen("libprofagent.so", RTLD_NOW | RTLD_NOLOAD);
        if (!library && path && *path)
            library = dlopen(path, RTLD_NOW);
        if (library)
            entry.address = dlsym(library, "prof_api_request");
        if (!entry.address)
            dlerror();
    }
    errno = saved_errno;
    return entry.function;
}

static __inline__ void prof_send_(enum prof_request_ request, const char *name)
{
    static prof_entry_ found;
    static int has_looked;
    prof_entry_ entry;
    if (!__atomic_load_n(&has_looked, __ATOMIC_ACQUIRE)) {
        __atomic_store_n(&found, prof_find_entry_(), __ATOMIC_RELAXED);
        __atomic_store_n(&has_looked, 1, __ATOMIC_RELEASE);
    }
    entry = __atomic_load_n(&found, __ATOMIC_RELAXED);
    if (entry)
        entry(request, name);
}

#endif

/* Pauses the whole collection. Pauses do not nest. */
static __inline__ void prof_pause(void)
{
    prof_send_(PROF_PAUSE_, "");
}

static __inline__ void prof_resume(void)
{
    prof_send_(PROF_RESUME_, "");
}

/* Names this moment. A name is UTF-8, and is copied. */
static __inline__ void prof_mark(const char *name)
{
    prof_send_(PROF_MARK_, name);
}

/* This thread's samples belong to the task until the matching prof_task_end(). Tasks nest. */
static __inline__ void prof_task_begin(const char *name)
{
    prof_send_(PROF_TASK_BEGIN_, name);
}

static __inline__ void prof_task_end(void)
{
    prof_send_(PROF_TASK_END_, "");
}

#ifdef __cplusplus
/* A task that ends with its scope: prof_task task("parse"); */
class prof_task
{
  public:
    explicit prof_task(const char *name)
    {
        prof_task_begin(name);
    }
    ~prof_task()
    {
        prof_task_end();
    }

  private:
    prof_task(const prof_task &);
    prof_task &operator=(const prof_task &);
};
#endif

#endif
