#include "tests/unit/native_fixture.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "tests/unit/unit.h"

static char folder[] = "/tmp/prof-native-XXXXXX";
static char sources[PATH_MAX];

static bool run_shell(const char *command)
{
    char *arguments[] = {"sh", "-ec", (char *)command, NULL};
    pid_t pid;
    int status;
    return posix_spawnp(&pid, "sh", NULL, NULL, arguments, environ) == 0 &&
           waitpid(pid, &status, 0) == pid && status == 0;
}

int fixture_folder_create(UNUSED void **state)
{
    return !realpath("tests/unit/fixtures", sources) || setenv("FIXTURES", sources, 1) != 0 ||
           !mkdtemp(folder) || chdir(folder) != 0;
}

int fixture_folder_remove(UNUSED void **state)
{
    AUTO_FREE char *command = string_format("rm -rf %s", folder);
    return chdir(sources) != 0 || !run_shell(command);
}

void fixture_run(const char *format, ...)
{
    char command[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof(command), format, arguments);
    va_end(arguments);
    if (!run_shell(command))
        fail_msg("failed: %s", command);
}

void fixture_require(const char *command)
{
    char probe[256];
    snprintf(probe, sizeof(probe), "command -v %s >/dev/null", command);
    if (run_shell(probe))
        return;
    const char *ci = getenv("CI");
    print_message("%s is not installed\n", command);
    if (ci && text_equals(ci, "true"))
        fail();
    skip();
}

const char *fixture_source_folder(void)
{
    return sources;
}

void fixture_read(const char *path, struct buffer *bytes)
{
    struct error error = {0};
    if (!file_read(path, INT_MAX, bytes, &error))
        fail_msg("%s", error.message);
}

void fixture_write(const char *path, const void *bytes, size_t size)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
    assert_true(file_write_all(fd, bytes, size));
}

uint64_t fixture_symbol(const char *path, const char *symbol)
{
    fixture_run("nm %s | grep -m 1 ' %s$' >address", path, symbol);
    AUTO_FREE char *line = file_read_text("address");
    return strtoull(line, NULL, 16);
}

struct fixture fixture_open_in_root(const char *path, const struct debug_search *search)
{
    struct error error = {0};
    struct fixture fixture = {.fd = open(path, O_RDONLY | O_CLOEXEC)};
    fixture.image = elf_image_create(fixture.fd, path, &error);
    if (!fixture.image)
        fail_msg("%s", error.message);
    fixture.symbolizer = symbolizer_create(fixture.image, search);
    fixture.unwind_table = unwind_table_create(fixture.image);
    unwind_table_search_debug_files(fixture.unwind_table, search);
    return fixture;
}

struct fixture fixture_open(const char *path)
{
    AUTO_FREE char *whole_path = realpath(path, NULL);
    return fixture_open_in_root(path, &(struct debug_search){whole_path, -1});
}

void fixture_close(struct fixture *fixture)
{
    unwind_table_destroy(fixture->unwind_table);
    symbolizer_destroy(fixture->symbolizer);
    elf_image_destroy(fixture->image);
    closep(&fixture->fd);
    buffer_deinit(&fixture->answer);
}

const char *fixture_names_at(struct fixture *fixture, uint64_t vaddr)
{
    const struct native_location *locations;
    size_t count = symbolizer_resolve(fixture->symbolizer, vaddr, &locations);
    fixture->answer.size = 0;
    for (size_t i = 0; i < count; i++)
        buffer_printf(&fixture->answer, "%s%s", i ? " < " : "", locations[i].function.full_name);
    return buffer_text(&fixture->answer);
}
