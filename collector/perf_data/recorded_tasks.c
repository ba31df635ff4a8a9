#include "collector/perf_data/recorded_tasks.h"

#include "common/text.h"

enum {
    MAPPINGS_MOVED_PER_STEP = 2
};

struct recorded_thread {
    struct thread_row row; /* with the process that it was last sampled in */
    uint32_t id;           /* 0 if the result lacks it, or its present name */
    const char *name;
};

void recorded_tasks_init(struct recorded_tasks *tasks, struct recorded_code *code)
{
    *tasks = (struct recorded_tasks){.code = code};
    name_pool_init(&tasks->names);
}

/* Only the most that there have been at once take memory. */
static void count_mappings(struct recorded_tasks *tasks, const struct recorded_process *process)
{
    tasks->mapping_count += process->space.mappings.ranges.count;
    if (tasks->mapping_count <= tasks->most_mappings)
        return;
    import_keep(&tasks->code->import->budget, (tasks->mapping_count - tasks->most_mappings) *
                                                  (sizeof(struct mapping) + BYTES_PER_ENTRY));
    tasks->most_mappings = tasks->mapping_count;
}

static void process_destroy(struct recorded_tasks *tasks, struct recorded_process *process)
{
    if (!process)
        return;
    tasks->mapping_count -= process->space.mappings.ranges.count;
    address_space_deinit(&process->space);
    code_map_deinit(&process->generated);
    free(process);
}

void recorded_tasks_deinit(struct recorded_tasks *tasks)
{
    map_for_each(entry, &tasks->processes)
        process_destroy(tasks, entry->value);
    map_deinit(&tasks->processes);
    map_deinit_values(&tasks->threads);
    name_pool_deinit(&tasks->names);
}

static struct recorded_process *start_process(struct recorded_tasks *tasks, uint32_t pid,
                                              uint64_t time_us)
{
    struct recorded_process *process = NEW(struct recorded_process);
    import_keep(&tasks->code->import->budget, sizeof(*process) + BYTES_PER_ENTRY);
    process->row = (struct process_row){.start_us = time_us, .pid = pid};
    address_space_init(&process->space, &tasks->code->binaries, &tasks->code->memory);
    code_map_init(&process->generated, &tasks->names);
    process_destroy(tasks, map_put(&tasks->processes, pid, process));
    return process;
}

static struct recorded_process *find_process(struct recorded_tasks *tasks, uint32_t pid)
{
    return map_get(&tasks->processes, pid) ?: start_process(tasks, pid, 0);
}

static struct recorded_thread *find_thread(struct recorded_tasks *tasks, uint32_t tid)
{
    struct recorded_thread *thread = map_get(&tasks->threads, tid);
    if (!thread) {
        thread = NEW(struct recorded_thread);
        import_keep(&tasks->code->import->budget, sizeof(*thread) + BYTES_PER_ENTRY);
        thread->row.tid = tid;
        thread->name = tid ? NULL : "swapper";
        map_put(&tasks->threads, tid, thread);
    }
    return thread;
}

void recorded_tasks_on_name(struct recorded_tasks *tasks, struct cursor body, uint16_t misc,
                            uint64_t time_us)
{
    uint32_t pid = cursor_u32(&body), tid = cursor_u32(&body);
    struct recorded_thread *thread = find_thread(tasks, tid);
    thread->name = cursor_string(&body);
    thread->id = 0;
    if (misc & PERF_RECORD_MISC_COMM_EXEC)
        start_process(tasks, pid, time_us)->threads = 1;
    if (pid == tid)
        find_process(tasks, pid)->name = thread->name;
}

void recorded_tasks_on_fork(struct recorded_tasks *tasks, struct cursor body, uint16_t misc,
                            uint64_t time_us)
{
    uint32_t pid = cursor_u32(&body), parent_pid = cursor_u32(&body);
    uint32_t tid = cursor_u32(&body), parent_tid = cursor_u32(&body);
    const char *name = find_thread(tasks, parent_tid)->name;
    *find_thread(tasks, tid) =
        (struct recorded_thread){.row = {.start_us = time_us, .tid = tid}, .name = name};
    if (pid == parent_pid || pid != tid) {
        struct recorded_process *own = map_get(&tasks->processes, pid);
        if (own && own->threads)
            own->threads++;
        return;
    }
    const struct recorded_process *parent = find_process(tasks, parent_pid);
    struct recorded_process *child = start_process(tasks, pid, time_us);
    child->name = name;
    /* perf makes up such a record for a process that ran before it, and lists its mappings. */
    if (misc & PERF_RECORD_MISC_FORK_EXEC)
        return;
    child->threads = 1;
    address_space_copy(&child->space, &parent->space);
    import_spend(&tasks->code->import->budget, STEPS_PER_ROW * child->space.mappings.ranges.count);
    count_mappings(tasks, child);
}

void recorded_tasks_on_exit(struct recorded_tasks *tasks, struct cursor body)
{
    uint32_t pid = cursor_u32(&body);
    struct recorded_process *process = map_get(&tasks->processes, pid);
    if (!process || !process->threads || --process->threads)
        return;
    process->ended_as = ++tasks->ended_count;
    uint32_t *slot = &tasks->ended_pids[tasks->ended_count % LINGERING_PROCESSES];
    struct recorded_process *old = map_get(&tasks->processes, *slot);
    if (old && old->ended_as && old->ended_as + LINGERING_PROCESSES == tasks->ended_count) {
        tasks->mapping_count -= old->space.mappings.ranges.count;
        address_space_deinit(&old->space);
    }
    *slot = pid;
}

void recorded_tasks_on_mapping(struct recorded_tasks *tasks, pid_t pid,
                               const struct mapping_event *mapping, const char *build_id)
{
    struct recorded_process *process = find_process(tasks, pid);
    process->is_jvm |= text_ends_with(mapping->path, "/libjvm.so");
    tasks->mapping_count -= process->space.mappings.ranges.count;
    recorded_code_map(tasks->code, &process->space, *mapping, build_id);
    /* Those above it have made room. */
    import_spend(&tasks->code->import->budget,
                 process->space.mappings.ranges.count / MAPPINGS_MOVED_PER_STEP);
    count_mappings(tasks, process);
}

uint32_t recorded_tasks_sampled(struct recorded_tasks *tasks, pid_t pid, pid_t tid,
                                struct recorded_process **process)
{
    struct import *import = tasks->code->import;
    struct recorded_thread *thread = find_thread(tasks, tid);
    struct recorded_process *own = *process = find_process(tasks, pid);
    if (!own->id) {
        own->id = import_process(import, own->row, own->name ?: thread->name);
        recorded_code_read_perf_map(tasks->code, pid, &own->generated);
    }
    if (!thread->id || thread->row.process != own->id) {
        thread->row.process = own->id;
        thread->id = import_thread(import, thread->row, thread->name, own->is_jvm);
    }
    return thread->id;
}
