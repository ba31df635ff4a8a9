/*
 * The target writes to the same terminal whenever it likes, so a line redrawn with `\r` would end
 * up inside its output. Instead the last row is taken out of the terminal's scrolling region, and
 * each update is one write that puts the cursor back where the target left it.
 */
#include "cli/status_line.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "common/file.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define MAKE_ROOM_BELOW "\033D\033[A" /* scrolls if the cursor is on the last row */
#define SCROLL_ROWS_UP_TO "\033[1;%dr"
#define SCROLL_ALL_ROWS "\033[r"
#define GO_TO_LAST_ROW "\033[9999;1H"
#define ERASE_ROW "\033[2K"
#define ERASE_BELOW "\033[J"
#define PLAIN "\033[0m"

enum {
    FEWEST_ROWS = 4,
    LONGEST_TEXT = 200,
};

/* The terminal's height when the row was reserved, or 0. */
static volatile sig_atomic_t reserved_row;

/* Async-signal-safe. With SIGTTOU blocked, `stty tostop` cannot stop us in the background. */
static void emit(const char *sequence)
{
    sigset_t blocked, previous;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    file_write_all(STDERR_FILENO, sequence, strlen(sequence));
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void status_line_hide(void)
{
    if (reserved_row)
        emit(SAVE_CURSOR SCROLL_ALL_ROWS GO_TO_LAST_ROW PLAIN ERASE_ROW RESTORE_CURSOR);
    reserved_row = 0;
}

/* Ctrl-Z: the shell gets its whole terminal back. The handler is one-shot, so this stops us. */
static void hide_and_stop(int signal_number)
{
    int saved_errno = errno;
    status_line_hide();
    raise(signal_number);
    errno = saved_errno;
}

static void hide_when_stopped(void)
{
    struct sigaction current;
    struct sigaction hiding = {.sa_handler = hide_and_stop, .sa_flags = SA_RESETHAND | SA_RESTART};
    if (sigaction(SIGTSTP, NULL, &current) == 0 && current.sa_handler == SIG_DFL)
        sigaction(SIGTSTP, &hiding, NULL);
}

/* A program that has left line mode, such as an editor or a pager, wants the whole screen. */
static bool may_draw(struct winsize *size)
{
    struct termios modes;
    return terminal_is_capable(STDERR_FILENO) && tcgetpgrp(STDERR_FILENO) == getpgrp() &&
           tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) &&
           ioctl(STDERR_FILENO, TIOCGWINSZ, size) == 0 && size->ws_row >= FEWEST_ROWS &&
           size->ws_col > 0;
}

/* After Ctrl-S a write would wait, and the collection with it. */
static bool accepts_output(void)
{
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) == 1;
}

static void reserve_row(int rows)
{
    char sequence[64];
    /* A resize has left the old text somewhere below the cursor. */
    snprintf(sequence, sizeof(sequence),
             "%s" MAKE_ROOM_BELOW SAVE_CURSOR SCROLL_ROWS_UP_TO RESTORE_CURSOR,
             reserved_row ? SAVE_CURSOR SCROLL_ALL_ROWS RESTORE_CURSOR ERASE_BELOW : "", rows - 1);
    hide_when_stopped();
    reserved_row = rows;
    emit(sequence);
}

void status_line_show(const char *text)
{
    struct winsize size;
    if (!accepts_output())
        return;
    if (!may_draw(&size)) {
        status_line_hide();
        return;
    }
    if (reserved_row != size.ws_row)
        reserve_row(size.ws_row);

    char sequence[LONGEST_TEXT + 64];
    snprintf(sequence, sizeof(sequence),
             SAVE_CURSOR GO_TO_LAST_ROW PLAIN ERASE_ROW "%.*s" RESTORE_CURSOR,
             MIN(size.ws_col - 1, LONGEST_TEXT), text);
    emit(sequence);
}
