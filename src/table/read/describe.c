#include "src/table/read/describe.h"

#include "src/base/json.h"
#include "src/table/read/survey.h"
#include "src/table/store/prepared.h"

enum { LEVELS_SHOWN = 10 };

static json_t *describe_column(const column *described, uint64_t rows)
{
    const char *kind = column_kind_name(described->kind);
    const char *unusable = column_uselessness(described, rows);
    json_int_t missing = (json_int_t)described->missing_count;
    json_int_t bins = (json_int_t)column_bin_count(described);
    if (described->kind != COLUMN_CATEGORY) {
        bool empty = described->missing_count >= rows;
        return json_pack(
            "{ss ss sI sI so so so ss*}", "name", described->name, "kind", kind, "missing", missing,
            "bins", bins, "median", json_finite(empty ? NAN : described->median), "mean",
            json_finite(empty ? NAN : described->mean), "deviation",
            json_finite(empty ? NAN : described->deviation * (bins > 2)), "unusable", unusable);
    }
    json_t *frequent = json_array();
    for (size_t i = 0; i < size_min(described->level_count, LEVELS_SHOWN); i++)
        json_push(&frequent, json_string(described->levels[i]));
    return json_pack("{ss ss sI sI sI so ss*}", "name", described->name, "kind", kind, "missing",
                     missing, "bins", bins, "levels", (json_int_t)described->level_count,
                     "most_frequent", frequent, "unusable", unusable);
}

static json_t *describe(const schema *columns, uint64_t rows, size_t shards)
{
    json_t *listed = json_array();
    for (size_t c = 0; c < columns->count; c++)
        json_push(&listed, describe_column(&columns->columns[c], rows));
    return json_pack("{sI sI so}", "rows", (json_int_t)rows, "shards", (json_int_t)shards,
                     "columns", listed);
}

covey_status prepared_describe(const char *path, bool verifies, json_t **description,
                               covey_error *error)
{
    prepared_table table;
    covey_status status = prepared_open(&table, path, error);
    for (size_t shard = 0; verifies && status == COVEY_OK && shard < table.shard_count; shard++)
        status = prepared_verify_shard(&table, shard, error);
    if (status == COVEY_OK)
        *description = describe(&table.columns, table.rows, table.shard_count);
    prepared_close(&table);
    return status;
}

static covey_status describe_surveyed(const covey_table *table, const read_options *options,
                                      json_t **description, covey_error *error)
{
    survey found;
    covey_status status = survey_table(table, options, NULL, &found, error);
    if (status == COVEY_OK)
        *description = describe(&found.columns, found.rows,
                                dealing_plan(found.rows, DEFAULT_SHARD_ROWS).shards);
    arena_release(&found.memory);
    return status;
}

covey_status source_describe(const covey_table *table, const read_options *options,
                             json_t **description, covey_error *error)
{
    const char *path = source_file(table);
    bool reinterpreted = options->categorical.count + options->ignore.count + options->na.count > 0;
    *description = NULL;
    TRY(source_check_options(table, options, error));
    if (path && !reinterpreted && prepared_is_file(path))
        TRY(prepared_describe(path, true, description, error));
    else
        TRY(describe_surveyed(table, options, description, error));
    return *description ? COVEY_OK : NO_MEMORY(error);
}
