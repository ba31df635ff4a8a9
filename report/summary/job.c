/* The summary of an MPI job: how evenly its ranks were loaded, and the slowest of them. */
#include <inttypes.h>
#include <stddef.h>

#include "report/roster.h"
#include "report/summary/summary.h"

enum {
    MOST_HOSTS_NAMED = 4,
    NOTABLE_IMBALANCE_PERCENT = 10,
    /* With fewer in the slowest rank, chance alone makes the ranks differ. */
    ENOUGH_SAMPLES = 20,
};

/* A rank that waits in MPI keeps its CPU busy, so only the time outside tells who is slow. */
struct load {
    const struct member *member;
    uint64_t inside;
    uint64_t outside;
    uint64_t top_weight;
    uint32_t top_frame;
};

struct job {
    struct summary *summary;
    struct roster roster;
    struct load *loads; /* one for each member, the slowest first */
    size_t count;
    uint64_t inside;
    uint64_t outside;
};

struct function_sum {
    uint32_t member; /* an index plus 1 */
    uint32_t function;
    uint64_t weight;
};

static int slowest_first(const void *left, const void *right)
{
    const struct load *a = left, *b = right;
    return a->outside != b->outside ? COMPARE(b->outside, a->outside)
                                    : COMPARE(a->member->rank, b->member->rank);
}

static void add_to_function(struct row_table *sums, struct function_sum part, struct load *load,
                            uint32_t frame)
{
    uint32_t id = row_table_intern(sums, &(struct function_sum){part.member, part.function, 0});
    struct function_sum *sum = row_table_at(sums, id);
    sum->weight += part.weight;
    if (sum->weight > load->top_weight) {
        load->top_weight = sum->weight;
        load->top_frame = frame;
    }
}

static void sum_loads(struct job *job)
{
    const struct profile *profile = job->summary->profile;
    const struct result *result = profile->result;
    CLEANUP(row_table_deinit) struct row_table sums;
    row_table_init(&sums, sizeof(struct function_sum), offsetof(struct function_sum, weight));
    for (size_t i = 0; i < job->count; i++)
        job->loads[i].member = &job->roster.members.items[i];

    array_for_each(weight, &profile->weights) {
        struct origin origin = profile_origin(profile, weight->origin);
        uint32_t process = result_thread(result, origin.thread)->process;
        uint32_t member = job->roster.member_of_part[result_process(result, process)->part];
        if (!member)
            continue;
        struct load *load = &job->loads[member - 1];
        *(origin.use & USE_IN_MPI ? &load->inside : &load->outside) += weight->weight;
        *(origin.use & USE_IN_MPI ? &job->inside : &job->outside) += weight->weight;
        uint32_t frame = result_stack(result, weight->stack)->frame;
        struct function_sum part = {member, result_frame(result, frame)->function, weight->weight};
        if (origin.use == USE_EFFECTIVE)
            add_to_function(&sums, part, load, frame);
    }
    qsort(job->loads, job->count, sizeof(*job->loads), slowest_first);
}

static struct cell top_function(const struct job *job, const struct load *load, enum field field)
{
    struct subject subject = {.frame = load->top_frame};
    return load->top_weight ? field_cell(job->summary->describer, field, subject) : EMPTY_CELL;
}

static struct item describe_hosts(const struct job *job)
{
    CLEANUP(string_table_deinit) struct string_table hosts;
    string_table_init(&hosts);
    array_for_each(member, &job->roster.members)
        string_table_intern(&hosts, member->host);
    size_t count = job->summary->host_count = hosts.strings.count - 1;
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (uint32_t id = 1; id <= MIN(count, (size_t)MOST_HOSTS_NAMED); id++)
        buffer_printf(&names, "%s%s", id > 1 ? ", " : "", string_table_at(&hosts, id));
    if (count > MOST_HOSTS_NAMED)
        buffer_printf(&names, " and %zu more", count - MOST_HOSTS_NAMED);
    return (struct item){"hosts", "Hosts", cell_number(CELL_COUNT, count),
                         .detail = describer_keep(job->summary->describer, buffer_text(&names)),
                         .is_minor = !count};
}

static uint64_t imbalance_of(const struct job *job)
{
    return job->loads->outside - MIN(job->outside / job->count, job->loads->outside);
}

static void add_overview(const struct job *job)
{
    struct summary *summary = job->summary;
    const struct metric *metric = &summary->profile->metric;
    const struct load *slowest = job->loads;
    struct cell function = top_function(job, slowest, FIELD_FUNCTION_LABEL);
    uint64_t total = job->inside + job->outside;
    bool can_compare = slowest->outside;
    array_for_each(member, &job->roster.members)
        can_compare &= member->is_closed;
    AUTO_FREE char *losses = roster_describe_losses(&job->roster);
    const struct item items[] = {
        {"ranks", "Ranks", cell_number(CELL_COUNT, job->roster.size),
         .detail = losses ? describer_keep(summary->describer, losses) : NULL},
        describe_hosts(job),
        {"inside-mpi", "Inside MPI", metric_cell(metric, job->inside),
         .percent = cell_percent(job->inside, total)},
        {"outside-mpi", "Outside MPI", metric_cell(metric, job->outside),
         .percent = cell_percent(job->outside, total)},
        {"slowest-rank", "Slowest Rank", cell_number(CELL_INTEGER, slowest->member->rank),
         .detail = function.type == CELL_TEXT
                       ? describer_format(summary->describer, "top function: %s", function.text)
                       : NULL,
         .is_minor = !can_compare},
        {"imbalance", "Imbalance", metric_cell(metric, imbalance_of(job)),
         cell_percent(imbalance_of(job), slowest->outside),
         "by which it exceeds the average rank, outside MPI", .is_minor = !can_compare},
    };
    struct table *section = summary_add_section(summary, "job", "MPI Job");
    for (size_t i = 0; i < COUNT_OF(items); i++)
        section_add(section, items[i]);
}

/* The slowest ranks and, for comparison, the fastest. */
static void add_ranks(const struct job *job)
{
    struct summary *summary = job->summary;
    const struct metric *metric = &summary->profile->metric;
    size_t shown = summary_list_length(summary);
    const char *title =
        job->count <= shown + 1
            ? "Ranks, the Slowest First"
            : describer_format(summary->describer, "The %zu Slowest Ranks, and the Fastest", shown);
    const struct column columns[] = {
        {"rank", "Rank", .audience = IN_ALL, .role = ROLE_ID},
        {"host", "Host", .audience = IN_ALL, .role = ROLE_NAME, .is_optional = true},
        {"self", metric->title, .audience = IN_ALL},
        {"inside-mpi", "Inside MPI", .audience = IN_ALL},
        {"outside-mpi", "Outside MPI", .audience = IN_ALL, .role = ROLE_VALUE},
        {"function", "Top Function", .audience = IN_CSV | IN_DATA, .role = ROLE_DETAIL},
        {"function", "Top Function", .audience = IN_TEXT},
    };
    struct table *table = report_add_table(summary->report, "ranks", "rank", title);
    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < job->count; i++) {
        const struct load *load = &job->loads[i];
        if (i >= shown && i + 1 < job->count)
            continue;
        const struct cell cells[COUNT_OF(columns)] = {
            cell_number(CELL_INTEGER, load->member->rank),
            cell_text(load->member->host),
            metric_cell(metric, load->inside + load->outside),
            metric_cell(metric, load->inside),
            metric_cell(metric, load->outside),
            top_function(job, load, FIELD_FUNCTION),
            top_function(job, load, FIELD_FUNCTION_LABEL),
        };
        table_add_row(table, cells);
    }
}

/* Ranks that were cut short are no measure of the others. */
static const char *advise_on_imbalance(const struct job *job)
{
    const struct load *slowest = job->loads;
    AUTO_FREE char *losses = roster_describe_losses(&job->roster);
    if (losses || slowest->outside / ENOUGH_SAMPLES < job->summary->times.period ||
        !is_at_least_percent(imbalance_of(job), slowest->outside, NOTABLE_IMBALANCE_PERCENT) ||
        !exceeds_sampling_error(imbalance_of(job), slowest->outside, job->summary->times.period))
        return NULL;
    return describer_format(job->summary->describer,
                            "Rank %u computed %.1f times as long as the average rank. To see on "
                            "what, run prof -report hotspots -filter rank=%u.",
                            slowest->member->rank,
                            (double)slowest->outside * (double)job->count / (double)job->outside,
                            slowest->member->rank);
}

void summary_add_job(struct summary *summary)
{
    struct job job = {summary, .roster = roster_of(summary->result)};
    summary->rank_count = job.count = job.roster.members.count;
    if (job.count) {
        job.loads = alloc_zeroed(job.count, sizeof(*job.loads));
        sum_loads(&job);
        add_overview(&job);
        add_ranks(&job);
        summary->imbalance_advice = advise_on_imbalance(&job);
        free(job.loads);
    }
    roster_deinit(&job.roster);
}
