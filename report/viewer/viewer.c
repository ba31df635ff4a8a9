#include "report/viewer/viewer.h"

#include "report/viewer/dataset.h"

enum {
    /* What a browser takes in well under a second. */
    MAX_SERVED_NODES = 3000 * 1000,
};

static bool dataset_init(struct dataset *dataset, const struct result *result,
                         const struct query *query, bool is_compared, struct error *error)
{
    dataset->query = query;
    /* First, since it may add rows to the result. */
    dataset->summary = summary_describe(result, query, error);
    if (!dataset->summary || !catalog_init(&dataset->catalog, result, query, error))
        return false;
    facets_init(&dataset->facets, &dataset->catalog, is_compared);
    dataset->sources = source_finder_create(result, query->source_dirs);
    source_finder_confine(dataset->sources);
    return true;
}

static void dataset_deinit(struct dataset *dataset)
{
    buffer_deinit(&dataset->model);
    paths_deinit(&dataset->paths);
    source_finder_destroy(dataset->sources);
    facets_deinit(&dataset->facets);
    catalog_deinit(&dataset->catalog);
    json_decref(dataset->summary);
}

struct viewer *viewer_create(const struct result *result, const struct result *baseline,
                             const struct query *query, struct error *error)
{
    CLEANUP(viewer_destroyp) struct viewer *viewer = NEW(struct viewer);
    pthread_mutex_init(&viewer->lock, NULL);
    viewer->count = baseline ? 2 : 1;
    viewer->max_served_nodes = MAX_SERVED_NODES;
    for (size_t i = 0; i < viewer->count; i++)
        if (!dataset_init(&viewer->datasets[i], i ? baseline : result, query, baseline, error))
            return NULL;
    return TAKE(viewer);
}

void viewer_destroy(struct viewer *viewer)
{
    for (size_t i = 0; i < viewer->count; i++)
        dataset_deinit(&viewer->datasets[i]);
    pthread_mutex_destroy(&viewer->lock);
    free(viewer);
}
