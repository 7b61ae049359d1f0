#include "src/train/fit_shards.h"

#include "src/train/label_file.h"
#include "src/train/shard_loan.h"

#include <stdlib.h>

/* Each has four mappings, and a process may have about 65000. */
enum { MOST_CACHED_SHARDS = 4096 };

/* Of a rank's room. Unlike a mapped file's pages, the system can't take a copy's back. */
static const double COPIES_SHARE = 0.5;

typedef struct {
    training_shard shard; /* first, since fits take the content for it */
    file_window labels, cells[SHARD_FORM_COUNT];

    /* Those of the windows that fits read. The other forms stay mapped, and untouched. */
    file_window used[1 + SHARD_FORM_COUNT];
    size_t used_count;
    bool is_copy;
} cached_shard;

static shard_bytes measure_shard(void *data, size_t index)
{
    (void)index;
    size_t bytes = training_data_shard_bytes(data);
    return (shard_bytes){.held = bytes, .read = bytes};
}

static void evict_shard(void *data, size_t index, void *content)
{
    (void)index;
    cached_shard *cached = content;
    atomic_fetch_sub(&((training_data *)data)->copied_shards, cached->is_copy);
    window_close(&cached->labels);
    for (size_t form = 0; form < SHARD_FORM_COUNT; form++)
        window_close(&cached->cells[form]);
    free(cached);
}

static shard_windows used_windows(const void *content)
{
    const cached_shard *cached = content;
    return (shard_windows){cached->used, cached->used_count};
}

static covey_status open_labels(const training_data *data, size_t index, bool fetch,
                                cached_shard *cached, covey_error *error)
{
    size_t size = label_record_size(&data->table);
    TRY(window_open(&cached->labels, &data->label_file, index * size, size, fetch, error));
    cached->used[cached->used_count++] = cached->labels;
    return COVEY_OK;
}

static covey_status open_cells(const training_data *data, size_t index, unsigned fetched,
                               cached_shard *cached, covey_error *error)
{
    frame *rows = &cached->shard.rows.rows;
    *rows = prepared_shard(&data->table, index, data->design.position,
                           data->design.posed.features.count);
    TRY(prepared_map_shard(&data->table, index, fetched, cached->cells, rows, error));
    for (size_t form = 0; form < SHARD_FORM_COUNT; form++)
        if (data->forms >> form & 1)
            cached->used[cached->used_count++] = cached->cells[form];
    return COVEY_OK;
}

static void view_labels(const training_data *data, size_t index, cached_shard *cached)
{
    training_shard *shard = &cached->shard;
    label_record_view(cached->labels.bytes, &data->table, index, &shard->labels, &shard->folds,
                      &shard->marks);
    shard->rows.targets = shard->labels.targets;
    shard->rows.weights = shard->labels.weights;
}

/* A lone shard is never loaded ahead of its fit, which may as well read only what it touches. */
static covey_status map_shard(const training_data *data, size_t index, cached_shard *cached,
                              covey_error *error)
{
    TRY(prepared_verify_shard(&data->table, index, error));
    TRY(open_labels(data, index, true, cached, error));
    view_labels(data, index, cached);
    return open_cells(data, index, data->table.shard_count > 1 ? data->forms : 0, cached, error);
}

static covey_status load_shard(void *data, size_t index, void **content, covey_error *error)
{
    *content = calloc(1, sizeof(cached_shard));
    if (!*content)
        return NO_MEMORY(error);
    covey_status status = map_shard(data, index, *content, error);
    if (status != COVEY_OK)
        evict_shard(data, index, *content);
    return status;
}

static covey_status make_room(const training_data *data, size_t index, cached_shard *cached)
{
    TRY(open_labels(data, index, false, cached, NULL));
    TRY(open_cells(data, index, 0, cached, NULL));
    for (size_t i = 0; i < cached->used_count; i++)
        TRY(window_make_blank(&cached->used[i], NULL));
    if (data->forms & SHARD_VALUES)
        cached->shard.rows.rows.mapped_file = NULL;
    return COVEY_OK;
}

static bool admit_copy(training_data *data, cached_shard *cached)
{
    cached->is_copy = true;
    size_t others = atomic_fetch_add(&data->copied_shards, 1);
    return (double)(others * training_data_shard_bytes(data)) <= COPIES_SHARE * data->room;
}

/* Whichever rank read the shard from the file has checked it against its checksum. */
static bool copy_shard(void *data, void *peers, const shard_request *request, void **content)
{
    cached_shard *cached = calloc(1, sizeof *cached);
    if (!cached)
        return false;
    if (!admit_copy(data, cached) || make_room(data, request->shard, cached) != COVEY_OK ||
        !loan_take(peers, request, used_windows(cached))) {
        evict_shard(data, request->shard, cached);
        return false;
    }
    view_labels(data, request->shard, cached);
    *content = cached;
    return true;
}

static bool lend_shard(void *cache, depot_key key, buffer *item)
{
    loan_answer(cache, used_windows, key, item);
    return !item->failed;
}

covey_status fit_shards_start(training_data *data, size_t capacity, covey_error *error)
{
    shard_source source = {data->table.shard_count, measure_shard, load_shard, evict_shard, data};
    size_t most = size_product(MOST_CACHED_SHARDS, training_data_shard_bytes(data));
    data->cache_bytes = size_min(capacity, most);
    return shard_cache_create(source, data->cache_bytes, &data->cache, error);
}

/* Lending a lone shard would make a main thread read what no fit has touched yet. */
void fit_shards_share(training_data *data, depot *peers)
{
    if (data->table.shard_count == 1)
        return;
    shard_cache_borrow_with(data->cache, copy_shard, peers);
    depot_lend_from(peers, lend_shard, data->cache);
}
