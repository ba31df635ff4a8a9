/*
 * A line at the bottom of the terminal that the target's output scrolls above. There is one a
 * process. It shows only if stderr is a terminal, and only while prof is its foreground job.
 */
#pragma once

/* `text` is plain ASCII. The first call may install a handler for SIGTSTP. */
void status_line_show(const char *text);
/* Leaves the terminal as it was. */
void status_line_hide(void);
