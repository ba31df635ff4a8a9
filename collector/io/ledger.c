/*
 * Every call is counted, but at high rates only some come with a stack. Calls are therefore kept in
 * accounts of those that are alike: the same thread, task, file, system call, size class, pc and
 * stack depth. A call with a stack is credited to it. The others of an account are shared among
 * that account's stacks, by how many calls each sample stands for, and never go to another's.
 */
#include "collector/io/ledger.h"

#include "collector/code/binary.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/hash.h"

/* One sample holds this much time. Calls wait longer for a stack, and accounts for more calls. */
#define WINDOW_NS (100 * NS_PER_MS)
#define PATIENCE_NS NS_PER_S
#define MAX_IDLE_NS (2 * NS_PER_S)

struct amount {
    uint64_t bytes;
    uint64_t calls;
};

struct credited_stack {
    struct frame_list frames; /* held */
    uint64_t hash;
    uint32_t flags;
    struct amount own; /* of the calls that it came with */
    uint64_t weight;
    bool is_fresh; /* seen in this window */
};

struct io_account {
    char *file;
    char *task;
    bool is_write;
    uint32_t cpu;
    uint64_t first_ns; /* of this window's calls, or of the last window's */
    struct amount total;
    ARRAY(struct credited_stack) stacks;
    bool has_fresh_stack;
};

struct thread_accounts {
    pid_t pid, tid;
    struct map accounts;
};

static void change_references(const struct frame_list *stack, int change)
{
    array_for_each(frame, &stack->frames) {
        if (frame->kind == FRAME_NAMED)
            frame->name->references += change;
        else if (frame->kind == FRAME_NATIVE)
            frame->binary->references += change;
    }
}

static void drop_stacks(struct io_account *account, bool keeps_fresh)
{
    size_t kept = 0;
    array_for_each(stack, &account->stacks) {
        if (keeps_fresh && stack->is_fresh) {
            account->stacks.items[kept++] = *stack;
            continue;
        }
        change_references(&stack->frames, -1);
        array_deinit(&stack->frames.frames);
    }
    account->stacks.count = kept;
}

static void account_destroy(struct io_account *account)
{
    drop_stacks(account, false);
    array_deinit(&account->stacks);
    free(account->file);
    free(account->task);
    free(account);
}

static struct io_account *find_account(struct ledger *ledger, const struct transfer *transfer)
{
    const struct raw_sample *sample = transfer->sample;
    struct thread_accounts *owner = map_get(&ledger->threads, sample->tid);
    if (!owner) {
        owner = NEW(struct thread_accounts);
        *owner = (struct thread_accounts){sample->pid, .tid = sample->tid};
        map_put(&ledger->threads, sample->tid, owner);
    }
    const char *task = thread_task(transfer->thread);
    const uint64_t likeness[] = {
        transfer->file.hash,
        task ? hash_bytes(task, strlen(task)) : 0,
        transfer->call_number * 2 + transfer->is_write,
        __builtin_clzll(transfer->bytes) / 2, /* powers of four */
        sample->registers.value[REGISTER_PC],
        sample->registers.value[REGISTER_SP],
    };
    uint64_t key = hash_bytes(likeness, sizeof(likeness));
    struct io_account *account = map_get(&owner->accounts, key);
    if (!account) {
        account = NEW(struct io_account);
        *account =
            (struct io_account){string_copy(transfer->file.text), task ? string_copy(task) : NULL,
                                transfer->is_write, .first_ns = sample->time_ns};
        map_put(&owner->accounts, key, account);
    }
    return account;
}

void ledger_add(struct ledger *ledger, const struct transfer *transfer)
{
    struct io_account *account = find_account(ledger, transfer);
    if (!account->total.calls++) {
        account->first_ns = transfer->sample->time_ns;
        account->cpu = transfer->sample->cpu;
    }
    account->total.bytes += transfer->bytes;
}

static uint64_t hash_stack(const struct transfer_stack *stack)
{
    uint64_t hash = stack->flags;
    array_for_each(frame, &stack->frames->frames) {
        const uint64_t words[] = {hash, (uintptr_t)frame->name, frame->address, frame->bytecode,
                                  frame->tier};
        hash = hash_bytes(words, sizeof(words));
    }
    return hash;
}

static struct credited_stack *find_stack(struct io_account *account,
                                         const struct transfer_stack *stack)
{
    struct credited_stack added = {.hash = hash_stack(stack), .flags = stack->flags};
    array_for_each(known, &account->stacks)
        if (known->hash == added.hash)
            return known;
    array_for_each(frame, &stack->frames->frames)
        frame_list_add(&added.frames, *frame);
    change_references(&added.frames, 1);
    array_push(&account->stacks, added);
    return &account->stacks.items[account->stacks.count - 1];
}

void ledger_add_stack(struct ledger *ledger, const struct transfer *transfer,
                      const struct transfer_stack *stack)
{
    struct io_account *account = find_account(ledger, transfer);
    struct credited_stack *credited = find_stack(account, stack);
    credited->weight = (credited->is_fresh ? credited->weight : 0) + stack->period;
    credited->is_fresh = account->has_fresh_stack = true;
    /* A periodic sample's call may come with a stack of its own as well. */
    if (stack->period == 1) {
        credited->own.bytes += transfer->bytes;
        credited->own.calls++;
    }
}

static void record(struct ledger *ledger, const struct thread_accounts *owner,
                   const struct io_account *account, const struct credited_stack *stack,
                   struct amount amount)
{
    struct process *process = map_get(tracker_processes(ledger->tracker), owner->pid);
    struct thread *thread = process ? map_get(&process->threads, owner->tid) : NULL;
    if (!thread || !amount.bytes)
        return;
    struct frame marker = {0};
    const struct frame_list no_stack = {{&marker, .count = 1}};
    if (!stack)
        marker.name =
            name_pool_get(&process->commons->names, KIND_MARKER, FUNCTION_UNSAMPLED_CALLS);
    struct raw_sample sample = {
        account->first_ns,
        .measure = {{account->is_write ? METRIC_WRITTEN : METRIC_READ, UNIT_BYTES},
                    amount.bytes,
                    .count = MIN(amount.calls, UINT32_MAX)},
        .object = account->file,
        .cpu = account->cpu,
    };
    tracker_record(ledger->tracker, process, thread,
                   (struct unwound_sample){&sample, stack ? &stack->frames : &no_stack,
                                           stack ? stack->flags : 0, .task = account->task});
}

static struct amount take(struct amount *from, struct amount wanted)
{
    struct amount taken = {MIN(wanted.bytes, from->bytes), MIN(wanted.calls, from->calls)};
    from->bytes -= taken.bytes;
    from->calls -= taken.calls;
    return taken;
}

static struct amount part_of(struct amount amount, uint64_t part, uint64_t whole)
{
    if (part >= whole)
        return amount;
    return (struct amount){(__uint128_t)amount.bytes * part / whole,
                           (__uint128_t)amount.calls * part / whole};
}

static void settle(struct ledger *ledger, const struct thread_accounts *owner,
                   struct io_account *account)
{
    if (account->has_fresh_stack)
        drop_stacks(account, true);
    struct amount *rest = &account->total;
    uint64_t weight_left = 0;
    array_for_each(stack, &account->stacks) {
        stack->own = take(rest, stack->own);
        weight_left += stack->weight;
    }
    array_for_each(stack, &account->stacks) {
        struct amount share = take(rest, part_of(*rest, stack->weight, weight_left));
        weight_left -= stack->weight;
        record(ledger, owner, account, stack,
               (struct amount){stack->own.bytes + share.bytes, stack->own.calls + share.calls});
        stack->own = (struct amount){0};
        stack->is_fresh = false;
    }
    record(ledger, owner, account, NULL, take(rest, *rest));
    account->has_fresh_stack = false;
}

void ledger_settle_due(struct ledger *ledger, uint64_t now_ns)
{
    ARRAY(uint64_t) idle = {0};
    map_for_each(slot, &ledger->threads) {
        struct thread_accounts *owner = slot->value;
        idle.count = 0;
        map_for_each(entry, &owner->accounts) {
            struct io_account *account = entry->value;
            uint64_t age_ns = now_ns - MIN(account->first_ns, now_ns);
            if (!account->total.calls && age_ns >= MAX_IDLE_NS)
                array_push(&idle, entry->key);
            else if (account->total.calls &&
                     age_ns >= (account->has_fresh_stack ? WINDOW_NS : PATIENCE_NS))
                settle(ledger, owner, account);
        }
        array_for_each(key, &idle)
            account_destroy(map_remove(&owner->accounts, *key));
    }
    array_deinit(&idle);
}

static void close_accounts(struct ledger *ledger, struct thread_accounts *owner)
{
    map_for_each(entry, &owner->accounts) {
        settle(ledger, owner, entry->value);
        account_destroy(entry->value);
    }
    map_deinit(&owner->accounts);
    free(owner);
}

void ledger_close_thread(struct ledger *ledger, pid_t tid)
{
    struct thread_accounts *owner = map_remove(&ledger->threads, tid);
    if (owner)
        close_accounts(ledger, owner);
}

void ledger_close(struct ledger *ledger)
{
    map_for_each(entry, &ledger->threads)
        close_accounts(ledger, entry->value);
    map_deinit(&ledger->threads);
}
