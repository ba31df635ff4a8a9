#include "collector/remote/link.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"

enum {
    MAX_MESSAGE_SIZE = 1 << 20 /* above the kernel's limit on an argument */
};

struct header {
    uint32_t type;
    uint32_t size;
};

const char *const link_result_files[] = {"part-*/*.seg", "names", NULL};

void link_send(struct link *link, enum message_type type, const void *bytes, size_t size)
{
    struct header header = {type, size};
    link->is_broken = link->is_broken || !file_write_all(link->out, &header, sizeof(header)) ||
                      !file_write_all(link->out, bytes, size);
}

void link_send_text(struct link *link, enum message_type type, const char *text)
{
    link_send(link, type, text, strlen(text));
}

static bool read_all(int fd, uint8_t *bytes, size_t size)
{
    while (size) {
        ssize_t count = read(fd, bytes, size);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return false;
        bytes += count;
        size -= count;
    }
    return true;
}

bool link_receive(struct link *link, enum message_type *type, struct buffer *body)
{
    struct header header = {0};
    body->size = 0;
    link->is_broken =
        link->is_broken || !read_all(link->in, (uint8_t *)&header, sizeof(header)) ||
        header.size > MAX_MESSAGE_SIZE ||
        (header.size && !read_all(link->in, buffer_extend(body, header.size), header.size));
    *type = header.type;
    return !link->is_broken;
}
