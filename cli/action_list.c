#include <stdio.h>

#include "cli/action.h"
#include "cli/message.h"
#include "collector/attach/process_search.h"
#include "common/cleanup.h"
#include "report/formats/text_width.h"

enum {
    COLUMNS = 5
};

struct row {
    const char *cells[COLUMNS];
    char pid[16];
};

static void fill_row(struct row *row, const struct listed_jvm *jvm)
{
    *row = (struct row){.cells = {row->pid, jvm->user, jvm->container, jvm->release, jvm->main}};
    snprintf(row->pid, sizeof(row->pid), "%d", jvm->pid);
    for (size_t column = 0; column < COLUMNS; column++)
        if (!row->cells[column])
            row->cells[column] = "-";
}

static void print_rows(const struct row *rows, size_t count)
{
    size_t widths[COLUMNS] = {0};
    for (const struct row *row = rows; row < rows + count; row++)
        for (size_t column = 0; column < COLUMNS; column++)
            widths[column] = MAX(widths[column], text_width(row->cells[column]));
    for (const struct row *row = rows; row < rows + count; row++) {
        for (size_t column = 0; column < COLUMNS - 1; column++)
            printf("%s%*s  ", row->cells[column],
                   (int)(widths[column] - text_width(row->cells[column])), "");
        puts(row->cells[COLUMNS - 1]);
    }
}

static bool run(UNUSED const struct arguments *arguments, UNUSED int *exit_status,
                struct error *error)
{
    CLEANUP(jvm_list_deinit) struct jvm_list list = {0};
    if (!process_list_jvms(&list, error))
        return false;
    if (list.jvms.count == 0) {
        message_notice("no JVM is running");
        return true;
    }
    AUTO_FREE struct row *rows = alloc_zeroed(list.jvms.count + 1, sizeof(*rows));
    rows[0] = (struct row){.cells = {"PID", "User", "Container", "JDK", "Main Class"}};
    for (size_t i = 0; i < list.jvms.count; i++)
        fill_row(&rows[i + 1], &list.jvms.items[i]);
    print_rows(rows, list.jvms.count + 1);
    return true;
}

const struct action action_list = {
    .option = {.name = "list", .help = "List the running JVMs."},
    .run = run,
};
