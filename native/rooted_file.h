/* Opens a file inside a root folder that neither `..` nor a symbolic link can leave. */
#pragma once

/* A read-only descriptor, or -1. Only a regular file is ever opened: no device and no FIFO. */
int rooted_file_open(int root_fd, const char *path);
/* The same without openat2(), which needs Linux 5.6 and which some seccomp filters refuse. */
int rooted_file_open_by_walking(int root_fd, const char *path);

/* The same for an O_PATH descriptor, which has not touched its file yet. */
int rooted_file_reopen(int path_fd);

/* An O_PATH descriptor of a folder, or -1. */
int rooted_folder_open(int root_fd, const char *path);
