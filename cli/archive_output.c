#include "cli/archive_output.h"

#include "report/output_file.h"

bool write_archive(struct result_archive *archive, const char *path, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    struct output_file file;
    if (!result_archive_finish(archive, &bytes, error) || !output_file_init(&file, path, error))
        return false;
    sink_write(&file.sink, bytes.data, bytes.size);
    /* It may replace the only copy. */
    bool is_durable = !sink_flush(&file.sink) || !file.temporary_path || fsync(file.sink.fd) == 0 ||
                      error_system(error, "write to %s", path);
    bool is_written = is_durable && output_file_commit(&file, error);
    output_file_deinit(&file);
    return is_written;
}
