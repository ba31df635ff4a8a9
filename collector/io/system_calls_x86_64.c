#include "collector/io/system_calls.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "collector/perf/registers_x86_64.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/cleanup.h"

/* Older headers lack these. */
enum {
    CALL_CLOSE_RANGE = 436,
    CALL_OPENAT2 = 437,
};

static const uint8_t argument_registers[] = {REGISTER_RDI, REGISTER_RSI, REGISTER_RDX,
                                             REGISTER_R10};

/* Arguments count from 1. recvmmsg and sendmmsg are missing, since they return no bytes. */
static const struct transfer {
    long number;
    uint8_t from, to, receive_flags;
} transfers[] = {
    {SYS_read, .from = 1},
    {SYS_write, .to = 1},
    {SYS_pread64, .from = 1},
    {SYS_pwrite64, .to = 1},
    {SYS_readv, .from = 1},
    {SYS_writev, .to = 1},
    {SYS_sendfile, .from = 2, .to = 1},
    {SYS_sendto, .to = 1},
    {SYS_recvfrom, .from = 1, .receive_flags = 4},
    {SYS_sendmsg, .to = 1},
    {SYS_recvmsg, .from = 1, .receive_flags = 3},
    {SYS_splice, .from = 1, .to = 3},
    {SYS_preadv, .from = 1},
    {SYS_pwritev, .to = 1},
    {SYS_copy_file_range, .from = 1, .to = 3},
    {SYS_preadv2, .from = 1},
    {SYS_pwritev2, .to = 1},
};

static const long opens[] = {SYS_openat,   SYS_open,   SYS_creat,
                             CALL_OPENAT2, SYS_accept, SYS_accept4};
static const long closes[] = {SYS_close,  SYS_dup2,     SYS_dup3,
                              SYS_execve, SYS_execveat, CALL_CLOSE_RANGE};

static int argument(const struct registers *registers, uint8_t position, int if_none)
{
    return position ? (int)registers->value[argument_registers[position - 1]] : if_none;
}

struct call_effect system_call_effect(long number, int64_t result,
                                      const struct registers *registers)
{
    struct call_effect effect = {NO_DESCRIPTOR, NO_DESCRIPTOR, NO_DESCRIPTOR};
    for (const struct transfer *call = transfers; call < transfers + COUNT_OF(transfers); call++) {
        if (call->number != number)
            continue;
        if (!(argument(registers, call->receive_flags, 0) & MSG_PEEK))
            effect.read_fd = argument(registers, call->from, NO_DESCRIPTOR);
        effect.written_fd = argument(registers, call->to, NO_DESCRIPTOR);
        return effect;
    }
    for (size_t i = 0; i < COUNT_OF(opens); i++)
        if (opens[i] == number)
            effect.opened_fd = (int)result;
    return effect;
}

int system_call_closes(long number, const uint64_t arguments[static 2])
{
    if (number != SYS_close && number != SYS_dup2 && number != SYS_dup3)
        return ALL_DESCRIPTORS;
    int fd = (int)arguments[number != SYS_close];
    return MAX(fd, NO_DESCRIPTOR);
}

static void add_numbers(struct buffer *filter, const long *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_printf(filter, "%sid == %ld", filter->size ? " || " : "", numbers[i]);
}

/* The kernel runs it for each of the target's calls, so neighbours are tested as a range. */
static char *transfer_filter(const char *result_condition, bool with_opens)
{
    CLEANUP(buffer_deinit) struct buffer ids = {0};
    for (size_t first = 0, last = 0; first < COUNT_OF(transfers); first = ++last) {
        while (last + 1 < COUNT_OF(transfers) &&
               transfers[last + 1].number == transfers[last].number + 1)
            last++;
        buffer_printf(&ids, "%s(id <= %ld && id >= %ld)", first ? " || " : "",
                      transfers[last].number, transfers[first].number);
    }
    add_numbers(&ids, opens, with_opens ? COUNT_OF(opens) : 0);
    return string_format("%s && (%s)", result_condition, buffer_text(&ids));
}

char *system_call_transfer_filter(const char *result_condition)
{
    return transfer_filter(result_condition, false);
}

char *system_call_transfer_or_open_filter(void)
{
    return transfer_filter("ret > 0", true);
}

char *system_call_close_filter(void)
{
    struct buffer filter = {0};
    add_numbers(&filter, closes, COUNT_OF(closes));
    return buffer_take_text(&filter);
}

uint64_t system_call_register_mask(bool all)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < COUNT_OF(sampled_registers); i++) {
        uint8_t id = sampled_registers[i].id;
        if (all || id == REGISTER_SP || id == REGISTER_PC ||
            memchr(argument_registers, id, sizeof(argument_registers)))
            mask |= UINT64_C(1) << sampled_registers[i].perf_number;
    }
    return mask;
}
