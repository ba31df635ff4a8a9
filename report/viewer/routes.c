/* What the server answers. Each question names the result that it is about: `result=0` or 1. */
#include "report/viewer/dataset.h"
#include "report/viewer/rows.h"
#include "report/viewer/viewer.h"

struct question {
    const struct viewer *viewer;
    const struct web_request *request;
    struct dataset *dataset;
    struct criteria criteria;
};

typedef bool answerer(struct question *question, struct packet *packet, struct error *error);

/* Without `answer`, it is the model. */
static void respond(struct viewer *viewer, const struct web_request *request,
                    struct web_response *response, answerer *answer)
{
    struct error error = {0};
    uint64_t index = 0;
    viewer_prepare(viewer);
    bool is_answered = request_number(request, "result", viewer->count, &index, &error);
    struct dataset *dataset = &viewer->datasets[index];
    struct question question = {viewer, request, .dataset = dataset};
    CLEANUP(packet_deinit) struct packet packet = packet_start();
    is_answered =
        is_answered &&
        criteria_init(&question.criteria, &dataset->catalog, &dataset->facets, request, &error) &&
        (!answer || answer(&question, &packet, &error));
    criteria_deinit(&question.criteria);
    if (!is_answered) {
        web_respond_error(response, error.is_usage ? WEB_BAD_REQUEST : WEB_FAILED, "%s",
                          error.message);
        return;
    }
    response->content_type = "application/octet-stream";
    if (answer)
        packet_finish(&packet, &response->body);
    else
        buffer_append(&response->body, dataset->model.data, dataset->model.size);
}

static void prepare_dataset(const struct viewer *viewer, struct dataset *dataset)
{
    struct catalog *catalog = &dataset->catalog;
    dataset->paths = paths_build(catalog, catalog->samples_of_stack, viewer->max_served_nodes);
    CLEANUP(packet_deinit) struct packet packet = packet_start();
    packet_set(&packet, "resultCount", json_integer((json_int_t)viewer->count));
    model_write(dataset, &packet);
    events_write(dataset, SIZE_MAX, &packet);
    if (!dataset->paths.folded_samples) {
        paths_write(&dataset->paths, catalog, &packet);
        rows_order(catalog, &dataset->paths);
    }
    packet_finish(&packet, &dataset->model);
}

void viewer_prepare(struct viewer *viewer)
{
    pthread_mutex_lock(&viewer->lock);
    for (size_t i = 0; i < viewer->count; i++)
        if (!viewer->datasets[i].model.size)
            prepare_dataset(viewer, &viewer->datasets[i]);
    pthread_mutex_unlock(&viewer->lock);
}

static void count_sample(void *samples_of_stack, const struct classed_sample *sample)
{
    ((uint64_t *)samples_of_stack)[sample->stack] += sample->count;
}

/* Where all paths are too many, each selection brings its own, so narrowing it gives detail. */
static bool answer_rows(struct question *question, struct packet *packet, struct error *error)
{
    const struct catalog *catalog = &question->dataset->catalog;
    if (!question->dataset->paths.folded_samples)
        return rows_write_sums(&question->criteria, &question->dataset->paths, packet, error);

    AUTO_FREE uint64_t *samples_of_stack = alloc_zeroed(catalog->stack_count, sizeof(uint64_t));
    if (!criteria_scan(&question->criteria, count_sample, samples_of_stack, error))
        return false;
    CLEANUP(paths_deinit)
    struct paths paths = paths_build(catalog, samples_of_stack, question->viewer->max_served_nodes);
    paths_write(&paths, catalog, packet);
    return rows_write_sums(&question->criteria, &paths, packet, error);
}

static bool answer_bins(struct question *question, struct packet *packet, struct error *error)
{
    return bins_write(question->dataset, &question->criteria, question->request, packet, error);
}

static bool answer_source(struct question *question, struct packet *packet, struct error *error)
{
    uint64_t file = 0;
    if (!request_number(question->request, "file", question->dataset->catalog.files.count, &file,
                        error))
        return false;
    listings_write_source(question->dataset, file, "source", packet);
    return true;
}

static bool answer_assembly(struct question *question, struct packet *packet, struct error *error)
{
    uint64_t function = 0;
    if (!request_number(question->request, "function", question->dataset->catalog.functions.count,
                        &function, error))
        return false;
    json_t *listing =
        listings_describe_assembly(question->dataset, &question->criteria, function, error);
    packet_set(packet, "assembly", listing);
    return listing;
}

static void serve_page(UNUSED void *viewer, UNUSED const struct web_request *request,
                       struct web_response *response)
{
    web_respond_file(response, "viewer/index.html");
}

static void serve_question(void *viewer, const struct web_request *request,
                           struct web_response *response)
{
    static const struct {
        const char *name;
        answerer *answer;
    } questions[] = {
        {"model", NULL},           {"rows", answer_rows},         {"bins", answer_bins},
        {"source", answer_source}, {"assembly", answer_assembly},
    };
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        if (strcmp(request->path, questions[i].name) == 0) {
            respond(viewer, request, response, questions[i].answer);
            return;
        }
    }
    web_respond_error(response, WEB_NOT_FOUND, "There is no such question.");
}

void viewer_serve(void *viewer, const struct web_request *request, struct web_response *response)
{
    static const struct web_route routes[] = {
        {"", .handler = serve_page},
        {"api/", .handler = serve_question},
        {0},
    };
    web_dispatch(routes, viewer, request, response);
}
