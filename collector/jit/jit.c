#include "collector/jit/jit.h"

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "result/vocabulary.h"

/* By then a launched runtime that is going to write a map has begun it. */
#define START_NS (2 * NS_PER_S)

enum {
    MAX_GENERATIONS = 8,
    SAMPLES_FOR_HINT = 20,
};

static const char *const hints[JIT_RUNTIME_COUNT] = {
    [JIT_PYTHON] = "Python's functions have no names; that takes Python 3.12 or later, started "
                   "with PYTHONPERFSUPPORT=1 or launched by prof",
    [JIT_V8] = "JavaScript functions have no names; that takes Node 14 or later, started with "
               "--perf-basic-prof-only-functions --interpreted-frames-native-stack or launched by "
               "prof",
    [JIT_DOTNET] = ".NET methods have no names; that takes a program started with "
                   "DOTNET_PerfMapEnabled=3 or launched by prof",
};

struct jit *jit_create(struct jit_support *support, struct name_pool *names, pid_t pid,
                       uint64_t start_ns)
{
    struct jit *jit = NEW(struct jit);
    *jit = (struct jit){.references = 1,
                        .support = support,
                        .pid = pid,
                        .start_ns = start_ns,
                        .perf_map.fd = -1,
                        .dump_file.fd = -1};
    jit_map_init(&jit->timed, names);
    jit_map_init(&jit->listed, names);
    return jit;
}

/* While the process is there to be asked. A forked one may have overwritten its environment. */
static const struct jit_home *find_home(struct jit *jit)
{
    if (!jit->has_home) {
        jit->has_home = true;
        jit->causes =
            jit->parent ? jit->parent->causes : jit_support_causes(jit->support, jit->pid);
        jit_home_init(&jit->home, jit->pid, jit->start_ns);
    }
    return &jit->home;
}

static void release(struct jit *jit)
{
    for (struct jit *parent; jit && --jit->references == 0; jit = parent) {
        parent = jit->parent;
        if (jit->has_home)
            jit_home_deinit(&jit->home);
        jit_map_deinit(&jit->timed);
        jit_map_deinit(&jit->listed);
        jit_file_deinit(&jit->perf_map);
        jit_file_deinit(&jit->dump_file);
        jitdump_deinit(&jit->dump);
        map_deinit_values(&jit->instructions);
        map_deinit(&jit->return_addresses);
        free(jit);
    }
}

static size_t parse_perf_map(void *context, struct cursor bytes)
{
    struct jit *jit = context;
    jit->listed.read_ns = monotonic_ns();
    return perf_map_parse(bytes, &jit->listed);
}

static size_t parse_dump(void *context, struct cursor bytes)
{
    struct jit *jit = context;
    jit->timed.read_ns = monotonic_ns();
    return jitdump_parse(&jit->dump, bytes, &jit->timed);
}

static bool open_perf_map(struct jit *jit)
{
    if (jit->perf_map.fd < 0) {
        AUTO_FREE char *path = string_format(PERF_MAP_PATH, find_home(jit)->inner_pid);
        jit->perf_map.fd = jit_home_open(&jit->home, path);
    }
    return jit->perf_map.fd >= 0;
}

static void read_files(struct jit *jit)
{
    jit->is_stale = false;
    if (open_perf_map(jit))
        jit_file_read(&jit->perf_map, parse_perf_map, jit);
    jit_file_read(&jit->dump_file, parse_dump, jit);
}

void jit_destroy(struct jit *jit, bool has_exited)
{
    const struct jit_support *support = jit->support;
    if (jit->references > 1 && jit->has_generated_code)
        open_perf_map(jit);
    if (support->runtimes && (has_exited || support->closing_ns)) {
        if (!has_exited)
            jit_support_await_map(support, jit->pid);
        /* Most processes have no map, and this is all that they cost. */
        if (jit->has_home || jit_support_sees_map(jit->pid)) {
            find_home(jit);
            jit_support_remove_map(&jit->home, jit->pid, jit->causes);
        }
    }
    release(jit);
}

void jit_inherit(struct jit *child, struct jit *parent)
{
    child->runtime = parent->runtime;
    child->has_generated_code = parent->has_generated_code;
    if (!parent->has_home || parent->generation == MAX_GENERATIONS)
        return;
    parent->references++;
    child->parent = parent;
    child->generation = parent->generation + 1;
}

/* A producer maps its dump as code, just so that profilers hear of it. */
static bool is_dump(const char *path)
{
    return text_starts_with(path_base_name(path), "jit-") && text_ends_with(path, ".dump");
}

void jit_notice_mapping(struct jit *jit, const struct mapping *mapping)
{
    const char *path = mapping->event.path;
    bool is_kernels = (int64_t)mapping->event.start < 0; /* [vsyscall] */
    jit->has_generated_code |= !mapping->binary && !is_kernels;
    if (!jit->runtime)
        jit->runtime = jit_runtime_of_file(path);
    /* For a system's every process, that would be too many descriptors. */
    if (jit->support->is_launch && (jit->runtime || jit->has_generated_code))
        find_home(jit);
    if (jit->runtime == JIT_PYTHON && jit->has_generated_code && jit->causes & JIT_BIT(JIT_PYTHON))
        jit->support->has_seen_trampolines = true;
    if (is_dump(path) && jit->dump_file.fd < 0)
        jit->dump_file.fd = jit_home_open(find_home(jit), path);
}

void jit_add_record(struct jit *jit, struct cursor body, uint64_t time_ns)
{
    jit->timed.read_ns = monotonic_ns();
    ijit_parse(body, time_ns, &jit->timed);
}

void jit_refresh(struct jit *jit)
{
    for (; jit; jit = jit->parent)
        jit->is_stale = true;
}

const struct range *jit_find(struct jit *jit, uint64_t address, uint64_t time_ns)
{
    for (; jit; jit = jit->parent) {
        if (jit->is_stale)
            read_files(jit);
        const struct range *timed = jit_map_find(&jit->timed, address, time_ns);
        const struct range *found = timed ? timed : jit_map_find(&jit->listed, address, time_ns);
        if (found)
            return found;
    }
    return NULL;
}

static bool has_names(struct jit *jit)
{
    for (; jit; jit = jit->parent)
        if (jit->dump_file.fd >= 0 || open_perf_map(jit))
            return true;
    return false;
}

void jit_describe(struct jit *jit, bool has_exited, struct recorder *recorder)
{
    if (!jit->runtime || ++jit->descriptions < SAMPLES_FOR_HINT ||
        jit->hinted_segment == recorder_segment(recorder))
        return;
    if (jit->support->is_launch && !has_exited && monotonic_ns() < jit->start_ns + START_NS)
        return;
    jit->hinted_segment = recorder_segment(recorder);
    if (!has_names(jit))
        recorder_add_fact(recorder, WHOLE_COLLECTION, FACT_JIT_HINT, hints[jit->runtime]);
}
