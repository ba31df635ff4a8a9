#pragma once

/*
 * The path of a source file that a compiler, run in `folder`, knew as `path`, without `.` and `..`,
 * so that one file has one path. `folder` may be NULL. Free the result.
 */
char *source_path_join(const char *folder, const char *path);
