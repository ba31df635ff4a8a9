#include "collector/doctor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "collector/container/container.h"
#include "collector/launch/child.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/lazy/library.h"

enum {
    AMPLE_THREADS = 2000
};

void findings_add(struct findings *findings, const char *topic, enum verdict verdict,
                  const char *remedy, const char *detail_format, ...)
{
    char detail[2048];
    va_list arguments;
    va_start(arguments, detail_format);
    vsnprintf(detail, sizeof(detail), detail_format, arguments);
    va_end(arguments);
    array_push(&findings->all, (struct finding){topic, verdict, string_copy(detail),
                                                remedy ? string_copy(remedy) : NULL});
}

void findings_deinit(struct findings *findings)
{
    array_for_each(finding, &findings->all) {
        free(finding->detail);
        free(finding->remedy);
    }
    array_deinit(&findings->all);
}

/* A child reads its parent, which Yama treats as it does any other process of this user. */
static bool may_read_unrelated_process(void)
{
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        struct iovec word = {&parent, sizeof(parent)};
        if (process_vm_readv(parent, &word, 1, &word, 1, 0) > 0)
            _exit(0);
        AUTO_FREE char *path = string_format("/proc/%d/mem", parent);
        _exit(open(path, O_RDONLY) < 0);
    }
    int status = -1;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static void examine_own_processes(struct findings *findings)
{
    static const char topic[] = "Own processes";
    long scope = procfs_setting("kernel/yama/ptrace_scope", 0);
    if (may_read_unrelated_process())
        findings_add(findings, topic, VERDICT_YES, NULL, "a running one can be read from outside");
    else if (scope == 1)
        findings_add(findings, topic, VERDICT_LIMITED, "sudo sysctl kernel.yama.ptrace_scope=0",
                     "a running one can be read only if it is a JVM that loads the agent: "
                     "kernel.yama.ptrace_scope is 1");
    else if (scope > 1)
        findings_add(findings, topic, VERDICT_LIMITED,
                     scope == 2 ? "sudo sysctl kernel.yama.ptrace_scope=0"
                                : "set kernel.yama.ptrace_scope=0 in /etc/sysctl.d, and reboot",
                     "Java stacks end at their first frame, and ptrace samples nothing: "
                     "kernel.yama.ptrace_scope is %ld",
                     scope);
    else
        findings_add(findings, topic, VERDICT_LIMITED,
                     "run prof as root; in a container, add --cap-add=SYS_PTRACE",
                     "Java stacks end at their first frame: a security policy forbids reading "
                     "another process");
}

static void examine_other_users(struct findings *findings)
{
    static const char topic[] = "Other users";
    AUTO_FREE char *text = procfs_status_field(getpid(), "CapEff");
    uint64_t capabilities = text ? strtoull(text, NULL, 16) : 0;
    uint64_t for_agent = 1 << CAP_SETUID | 1 << CAP_SETGID | 1 << CAP_DAC_OVERRIDE;
    if (!(capabilities & 1 << CAP_SYS_PTRACE))
        findings_add(findings, topic, VERDICT_NO,
                     geteuid() ? "run prof with sudo" : "in a container, add --cap-add=SYS_PTRACE",
                     "attaching to their processes takes CAP_SYS_PTRACE");
    else if ((capabilities & for_agent) != for_agent)
        findings_add(findings, topic, VERDICT_LIMITED, "run prof as root",
                     "the agent takes CAP_SETUID, CAP_SETGID and CAP_DAC_OVERRIDE too");
    else
        findings_add(findings, topic, VERDICT_YES, NULL, "prof can attach to their processes");
}

/* Attaching takes one for each thread and CPU, and prof raises its limit to the hard one. */
static void examine_descriptors(struct findings *findings)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    unsigned long cpus = sysconf(_SC_NPROCESSORS_ONLN), threads = limit.rlim_max / cpus;
    bool is_ample = threads >= AMPLE_THREADS;
    AUTO_FREE char *remedy = string_format("sudo prlimit --pid $$ --nofile=%lu, in your shell",
                                           cpus * 2 * AMPLE_THREADS);
    findings_add(findings, "Open files", is_ample ? VERDICT_YES : VERDICT_LIMITED,
                 is_ample ? NULL : remedy,
                 "enough for perf_event to attach to about %lu threads: ulimit -Hn is %lu", threads,
                 limit.rlim_max);
}

static void examine_confinement(struct findings *findings)
{
    AUTO_FREE char *container = container_label(getpid());
    AUTO_FREE char *seccomp = procfs_status_field(getpid(), "Seccomp");
    const char *filter = seccomp && seccomp[0] != '0' ? "a seccomp filter" : "no seccomp filter";
    if (container || access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0)
        findings_add(findings, "Surroundings", VERDICT_LIMITED,
                     "to see the host's processes, start it with --pid=host",
                     "a container, with %s", filter);
    else
        findings_add(findings, "Surroundings", VERDICT_YES, NULL, "no container found, and %s",
                     filter);
}

static const char *find_agent_problem(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return strerror(errno);
    struct error ignored;
    struct elf_image *image = elf_image_create(fd, path, &ignored);
    uint64_t vaddr;
    bool has_entry = image && elf_image_find_export(image, "Agent_OnAttach", &vaddr);
    if (image)
        elf_image_destroy(image);
    if (!has_entry)
        return "not an agent library";
    void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    return page == MAP_FAILED || munmap(page, 1) < 0 ? "on a noexec file system" : NULL;
}

static void examine_java(struct findings *findings, const char *agent_path)
{
    const char *problem = find_agent_problem(agent_path);
    if (problem)
        findings_add(findings, "Java agent", VERDICT_NO, "install prof again: make install",
                     "%s: %s", agent_path, problem);
    else
        findings_add(findings, "Java agent", VERDICT_YES, NULL, "%s", agent_path);

    struct error ignored;
    AUTO_FREE char *java = child_find_program("java", NULL, &ignored);
    AUTO_FREE char *real_path = java ? realpath(java, NULL) : NULL;
    if (real_path)
        findings_add(findings, "JDK", VERDICT_YES, NULL, "%s", real_path);
    else
        findings_add(findings, "JDK", VERDICT_NO,
                     "add a JDK's bin folder to PATH, or: sudo apt install default-jdk",
                     "no java on the PATH; attaching and native programs need none");
}

/* A collection without Capstone says nothing: it only has more broken stacks. */
static void examine_libraries(struct findings *findings)
{
    const char *problem = lazy_library_load_all();
    if (problem)
        findings_add(findings, "Libraries", VERDICT_LIMITED,
                     "install the package that has it, or install prof again", "%s", problem);
    else
        findings_add(findings, "Libraries", VERDICT_YES, NULL, "all that prof uses can be loaded");
}

void doctor_examine(struct findings *findings, const char *agent_path)
{
    doctor_examine_perf_event(findings);
    examine_descriptors(findings);
    examine_own_processes(findings);
    examine_other_users(findings);
    examine_confinement(findings);
    examine_libraries(findings);
    examine_java(findings, agent_path);
}
