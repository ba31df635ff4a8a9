#include "collector/attach/java_main.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "collector/procfs.h"
#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/text.h"
#include "native/rooted_file.h"

enum {
    MAX_ARGUMENT_FILE = 4 << 20
};

static const char *const options_with_value[] = {
    "-cp",
    "-classpath",
    "--class-path",
    "-p",
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--limit-modules",
    "--add-exports",
    "--add-opens",
    "--add-reads",
    "--patch-module",
    "-d",
    "--describe-module",
    "--enable-native-access",
    "--source",
};

struct parser {
    bool skips_next;
    char *main_name;
};

static void parse_word(struct parser *parser, const char *word)
{
    if (parser->skips_next) {
        parser->skips_next = false;
    } else if (word[0] != '-' || text_starts_with(word, "--module=")) {
        parser->main_name = string_copy(word[0] == '-' ? strchr(word, '=') + 1 : word);
    } else {
        for (size_t i = 0; i < COUNT_OF(options_with_value); i++)
            parser->skips_next |= text_equals(word, options_with_value[i]);
    }
}

/* Returns what follows the word. A quotation ends with its line, unless a backslash joins two. */
static const char *read_word(const char *text, struct buffer *word)
{
    char quote = 0;
    for (; *text && *text != '\n' && (quote || !isspace((unsigned char)*text)); text++) {
        if (quote && *text == '\\' && (text[1] == '\n' || text[1] == '\r'))
            text += strspn(text + 1, " \t\r\n");
        else if (quote && *text == '\\' && text[1])
            buffer_append_byte(word, *++text);
        else if (*text == quote)
            quote = 0;
        else if (!quote && (*text == '"' || *text == '\''))
            quote = *text;
        else
            buffer_append_byte(word, *text);
    }
    return text;
}

static int open_as_seen_by(pid_t pid, const char *path)
{
    AUTO_FREE char *cwd_link = string_format("/proc/%d/cwd", pid);
    char cwd[4096] = "";
    if (path[0] != '/' && readlink(cwd_link, cwd, sizeof(cwd) - 1) < 0)
        return -1;
    AUTO_FREE char *whole = string_format("%s/%s", cwd, path);
    AUTO_CLOSE int root_fd = procfs_open_root(pid);
    return root_fd < 0 ? -1 : rooted_file_open(root_fd, whole);
}

/* Root must not show what the process's own user could not have read. */
static bool is_open_to(pid_t pid, int fd)
{
    AUTO_FREE char *folder = string_format("/proc/%d", pid);
    struct stat process, file;
    return stat(folder, &process) == 0 && fstat(fd, &file) == 0 &&
           (file.st_uid == process.st_uid || file.st_mode & S_IROTH);
}

static bool parse_file(struct parser *parser, pid_t pid, const char *path)
{
    AUTO_CLOSE int fd = open_as_seen_by(pid, path);
    AUTO_FREE char *contents = alloc_zeroed(MAX_ARGUMENT_FILE + 1, 1);
    if (fd < 0 || !is_open_to(pid, fd) || read(fd, contents, MAX_ARGUMENT_FILE) < 0)
        return false;
    for (const char *text = contents; *text && !parser->main_name;) {
        CLEANUP(buffer_deinit) struct buffer word = {0};
        if (isspace((unsigned char)*text)) {
            text++;
        } else if (*text == '#') {
            text += strcspn(text, "\n");
        } else {
            text = read_word(text, &word);
            parse_word(parser, buffer_text(&word));
        }
    }
    return true;
}

char *java_main_find(pid_t pid, const struct buffer *command_line)
{
    struct parser parser = {0};
    const char *word = (const char *)command_line->data, *end = word + command_line->size;
    /* Past a file that cannot be read, the next word may as well be the program's own argument. */
    while (!parser.main_name && (word += strlen(word) + 1) < end)
        if (word[0] != '@')
            parse_word(&parser, word);
        else if (!parse_file(&parser, pid, word + 1))
            return string_copy(word);
    return parser.main_name;
}

bool java_main_matches(const char *main_name, const char *wanted)
{
    /* A folder and a module both end in a slash. */
    const char *name = path_base_name(main_name), *last_dot = strrchr(name, '.');
    if (text_equals(main_name, wanted) || text_equals(name, wanted))
        return true;
    if (!last_dot)
        return false;
    if (text_equals(last_dot, ".jar") || text_equals(last_dot, ".war") ||
        text_equals(last_dot, ".java"))
        return strlen(wanted) == (size_t)(last_dot - name) && text_starts_with(name, wanted);
    return text_equals(last_dot + 1, wanted);
}
