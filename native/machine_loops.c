/*
 * Many backward branches close no loop: a compiler moves a rare path to the function's end, and
 * jumps back from it. So this searches the control flow depth first. An edge to an instruction that
 * the search is still under closes a loop, whose body is what leads to that edge.
 */
#include "native/machine_loops.h"

#define NOWHERE UINT32_MAX

struct node {
    ARRAY(uint32_t) next;
    ARRAY(uint32_t) previous;
    uint32_t entered; /* the search's count on entering, from 1; 0 if it never came here */
    uint32_t left;
    uint32_t followed;
};

struct graph {
    struct node *nodes;
    size_t count;
    ARRAY(uint32_t) order; /* in which the search entered them */
    ARRAY(uint32_t) pending;
};

static void add_edge(struct graph *graph, size_t from, size_t to)
{
    if (to >= graph->count)
        return;
    array_push(&graph->nodes[from].next, to);
    array_push(&graph->nodes[to].previous, from);
}

/* The cases of a switch are what nothing else leads to. Of several, nobody can tell whose. */
static void add_switch(struct graph *graph, const struct machine_instruction *all)
{
    uint32_t jump = NOWHERE;
    for (size_t i = 0; i < graph->count; i++) {
        if (all[i].flow != FLOW_JUMP || all[i].target || all[i].slot)
            continue;
        if (jump != NOWHERE)
            return;
        jump = i;
    }
    for (size_t i = 1; jump != NOWHERE && i < graph->count; i++)
        if (!graph->nodes[i].previous.count && all[i].flow != FLOW_PADDING)
            add_edge(graph, jump, i);
}

static void connect(struct graph *graph, const struct code_copy *copy,
                    const struct disassembly *code)
{
    const struct machine_instruction *all = code->instructions.items;
    for (size_t i = 0; i < graph->count; i++)
        if (all[i].flow == FLOW_BRANCH || all[i].flow == FLOW_JUMP)
            add_edge(graph, i, disassembly_find(code, all[i].target ? all[i].target : UINT64_MAX));
    for (size_t i = 0; i < graph->count; i++) {
        /* What follows a call that never returns is another path, and would make up loops. */
        const struct code_call *call = code_copy_call_at(copy, all[i].address);
        bool is_filler = all[i].flow == FLOW_PADDING && i && !graph->nodes[i].previous.count;
        if (all[i].flow != FLOW_JUMP && all[i].flow != FLOW_RETURN && all[i].flow != FLOW_TRAP &&
            !is_filler && !(call && call->never_returns))
            add_edge(graph, i, i + 1);
    }
    add_switch(graph, all);
}

static void enter(struct graph *graph, uint32_t index)
{
    if (graph->nodes[index].entered)
        return;
    array_push(&graph->order, index);
    array_push(&graph->pending, index);
    graph->nodes[index].entered = graph->order.count;
}

/* From the entry first. Then from what only a table, an exception or another part leads to. */
static void search(struct graph *graph)
{
    for (size_t root = 0; root < graph->count; root++) {
        enter(graph, root);
        while (graph->pending.count) {
            struct node *node = &graph->nodes[graph->pending.items[graph->pending.count - 1]];
            if (node->followed < node->next.count) {
                enter(graph, node->next.items[node->followed++]);
            } else {
                node->left = graph->order.count;
                graph->pending.count--;
            }
        }
    }
}

static void follow_back(struct graph *graph, const struct node *header, uint32_t index)
{
    array_for_each(from, &graph->nodes[index].previous)
        if (graph->nodes[*from].entered >= header->entered &&
            graph->nodes[*from].entered <= header->left)
            array_push(&graph->pending, *from);
}

/* The loops inside it must have been found already. */
static void find_loop_at(struct graph *graph, uint32_t header, struct machine_loops *loops)
{
    follow_back(graph, &graph->nodes[header], header);
    if (!graph->pending.count)
        return;
    uint32_t id = loops->innermost[header] = loops->list.count;
    array_push(&loops->list, (struct machine_loop){.header = header});
    while (graph->pending.count) {
        uint32_t index = graph->pending.items[--graph->pending.count];
        uint32_t inner = loops->innermost[index];
        while (loops->list.items[inner].outer)
            inner = loops->list.items[inner].outer;
        if (inner == id)
            continue;
        if (inner) {
            loops->list.items[inner].outer = id;
            index = loops->list.items[inner].header;
        } else {
            loops->innermost[index] = id;
        }
        follow_back(graph, &graph->nodes[header], index);
    }
}

static bool repeats_or_leaves(const struct machine_loops *loops, uint32_t id,
                              const struct node *node)
{
    array_for_each(next, &node->next) {
        uint32_t loop = loops->innermost[*next];
        while (loop && loop != id)
            loop = loops->list.items[loop].outer;
        if (!loop || *next == loops->list.items[id].header)
            return true;
    }
    return false;
}

/* A `for` or `while` stands above the `break`s in its body, and above what is inlined there. */
static void choose_tests(const struct graph *graph, const struct code_copy *copy,
                         const struct disassembly *code, struct machine_loops *loops)
{
    AUTO_FREE uint64_t *best = alloc_zeroed(loops->list.count, sizeof(*best));
    for (size_t i = 0; i < graph->count; i++) {
        const struct machine_instruction *instruction = &code->instructions.items[i];
        uint32_t id = loops->innermost[i];
        if (!id)
            continue;
        struct code_location chain[MAX_PLACE_DEPTH];
        uint64_t depth = code_copy_chain_at(copy, instruction->address, chain);
        uint32_t line = depth ? chain[depth - 1].line : 0;
        bool is_test =
            instruction->flow == FLOW_BRANCH && repeats_or_leaves(loops, id, &graph->nodes[i]);
        uint64_t rank = (uint64_t)(line ? 2 - is_test : 3) << 48 | depth << 32 | line;
        if (!best[id] || rank < best[id]) {
            best[id] = rank;
            loops->list.items[id].test_address = instruction->address;
        }
    }
}

struct machine_loops machine_loops_find(const struct code_copy *copy,
                                        const struct disassembly *code)
{
    size_t count = code->instructions.count;
    struct graph graph = {alloc_zeroed(count + 1, sizeof(struct node)), .count = count};
    struct machine_loops loops = {.innermost = alloc_zeroed(count + 1, sizeof(uint32_t))};
    array_push(&loops.list, (struct machine_loop){0});
    connect(&graph, copy, code);
    search(&graph);
    for (size_t i = graph.order.count; i-- > 0;)
        find_loop_at(&graph, graph.order.items[i], &loops);
    choose_tests(&graph, copy, code, &loops);

    for (size_t i = 0; i < count; i++) {
        array_deinit(&graph.nodes[i].next);
        array_deinit(&graph.nodes[i].previous);
    }
    free(graph.nodes);
    array_deinit(&graph.order);
    array_deinit(&graph.pending);
    return loops;
}

void machine_loops_deinit(struct machine_loops *loops)
{
    array_deinit(&loops->list);
    free(loops->innermost);
}
