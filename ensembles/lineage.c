#include "ensembles/lineage.h"

#include "src/base/archive.h"
#include "src/base/json.h"

enum { READ_CELLS = 1 << 15 };

/* Bytes agree by chance once in 255 times, so this many do about once in 70,000 pairs of tables. */
enum { OVERLAPPING_BYTES = 6 };

static const double AGREEING_SHARE = 0.75;

/* Two samples of one source share up to twice the rows that repeat within one. This has a margin.
 */
static const double SHARED_PER_REPEATED = 2.5;

typedef struct {
    const training_design *design;
    const prepared_table *table;
    uint64_t first, rows;
    arena memory;
    uint32_t *columns;          /* the features, and then the target */
    const uint32_t **checksums; /* of each one's levels, whose order differs between tables */
    double *cells;
    sketch_draft *draft;
} sketcher;

static covey_status begin(sketcher *self, covey_error *error)
{
    size_t features = self->design->posed.features.count;
    self->columns = ARENA_ARRAY(&self->memory, uint32_t, features + 1);
    self->checksums = ARENA_ARRAY(&self->memory, const uint32_t *, features + 1);
    self->cells = ARENA_ARRAY(&self->memory, double, READ_CELLS + self->table->columns.count);
    for (size_t i = 0; !self->memory.failed && i <= features; i++) {
        self->columns[i] =
            i < features ? self->design->position[i] : (uint32_t)self->design->target_column;
        const column *stored = &self->table->columns.columns[self->columns[i]];
        uint32_t *checksums = stored->level_count > 0
                                  ? ARENA_ARRAY(&self->memory, uint32_t, stored->level_count)
                                  : NULL;
        for (size_t k = 0; checksums && k < stored->level_count; k++)
            checksums[k] = archive_checksum(0, stored->levels[k], strlen(stored->levels[k]));
        self->checksums[i] = checksums;
    }
    return self->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

static void add_row(sketcher *self, const double *cells, uint64_t place)
{
    uint64_t hash = 0;
    for (size_t i = 0; i <= self->design->posed.features.count; i++) {
        double cell = cells[self->columns[i]] + 0.0; /* -0 becomes 0 */
        uint64_t bits = UINT64_MAX;
        if (self->checksums[i] && cell >= 0)
            bits = self->checksums[i][(size_t)cell];
        else if (!isnan(cell))
            memcpy(&bits, &cell, sizeof bits);
        hash = ((hash << 27 | hash >> 37) ^ bits) * 0x9e3779b97f4a7c15U;
    }
    const uint64_t hashes[] = {random_derive(hash, place + 1), random_derive(hash, 0)};
    for (size_t k = 0; k < COUNT_OF(hashes); k++) {
        uint64_t *least = &self->draft->least[k][hashes[k] % SKETCH_BYTES];
        *least = hashes[k] < *least ? hashes[k] : *least;
    }
    uint64_t slot = hashes[1] % size_max(self->rows, COUNTER_SLOTS);
    if (slot < COUNTER_SLOTS)
        self->draft->hits[slot / 64] |= (uint64_t)1 << slot % 64;
}

static covey_status add_shard(sketcher *self, size_t shard, covey_error *error)
{
    frame rows = prepared_shard(self->table, shard, NULL, 0);
    size_t step = divide_up(READ_CELLS, rows.width);
    for (size_t first = 0; first < rows.rows; first += step) {
        size_t count = size_min(step, rows.rows - first);
        TRY(frame_read_rows(&rows, first, count, self->cells, error));
        for (size_t r = 0; r < count; r++) {
            uint64_t place = prepared_input_row(self->table, shard, first + r) - self->first;
            if (place < self->rows)
                add_row(self, self->cells + r * rows.width, place);
        }
    }
    return COVEY_OK;
}

/* By linear counting (Whang, Vander-Zanden and Taylor, 1990). */
static double repeated_share(const sketch_draft *draft, uint64_t rows)
{
    double empty = 0;
    for (size_t i = 0; i < COUNT_OF(draft->hits); i++)
        empty += __builtin_popcountll(~draft->hits[i]);
    double distinct = -(double)size_max(rows, COUNTER_SLOTS) * log(empty / COUNTER_SLOTS);
    return fmax(1 - distinct / (double)rows, 0);
}

static uint8_t byte_of(uint64_t least)
{
    return least == UINT64_MAX ? 0 : (uint8_t)(1 + least / SKETCH_BYTES % UINT8_MAX);
}

void sketch_begin(sketch_draft *draft)
{
    *draft = (sketch_draft){0};
    memset(draft->least, UINT8_MAX, sizeof draft->least);
}

static covey_status draft_shards(sketcher self, size_t first, size_t end, covey_error *error)
{
    sketch_begin(self.draft);
    covey_status status = begin(&self, error);
    for (size_t shard = first; status == COVEY_OK && shard < end; shard++)
        status = add_shard(&self, shard, error);
    arena_release(&self.memory);
    return status;
}

covey_status sketch_shard(const training_design *design, const prepared_table *table, size_t shard,
                          sketch_draft *draft, covey_error *error)
{
    return draft_shards((sketcher){design, table, .rows = table->rows, .draft = draft}, shard,
                        shard + 1, error);
}

void sketch_merge(sketch_draft *total, const sketch_draft *part)
{
    for (size_t k = 0; k < COUNT_OF(total->least); k++)
        for (size_t i = 0; i < SKETCH_BYTES; i++)
            total->least[k][i] = size_min(total->least[k][i], part->least[k][i]);
    for (size_t i = 0; i < COUNT_OF(total->hits); i++)
        total->hits[i] |= part->hits[i];
}

row_sketch sketch_finish(const sketch_draft *draft, uint64_t rows)
{
    row_sketch sketch = {rows, .repeated_share = repeated_share(draft, rows)};
    for (size_t i = 0; i < SKETCH_BYTES; i++) {
        sketch.in_order[i] = byte_of(draft->least[0][i]);
        sketch.in_any_order[i] = byte_of(draft->least[1][i]);
    }
    return sketch;
}

covey_status sketch_rows(const training_design *design, const prepared_table *table, uint64_t first,
                         row_sketch *sketch, covey_error *error)
{
    sketch_draft draft;
    TRY(draft_shards((sketcher){design, table, first, sketch->rows, .draft = &draft}, 0,
                     table->shard_count, error));
    *sketch = sketch_finish(&draft, sketch->rows);
    return COVEY_OK;
}

bool sketches_agree(const row_sketch *one, const row_sketch *other)
{
    double used = 0, equal = 0;
    for (size_t i = 0; i < SKETCH_BYTES; i++) {
        used += one->in_order[i] > 0;
        equal += one->in_order[i] > 0 && one->in_order[i] == other->in_order[i];
    }
    return one->rows == other->rows && equal > AGREEING_SHARE * used;
}

bool sketches_overlap(const row_sketch *one, const row_sketch *other, bool allows_repeats)
{
    size_t equal = 0;
    for (size_t i = 0; i < SKETCH_BYTES; i++)
        equal += one->in_any_order[i] > 0 && one->in_any_order[i] == other->in_any_order[i];
    double repeated = allows_repeats ? SHARED_PER_REPEATED * one->repeated_share * SKETCH_BYTES : 0;
    return (double)equal >= OVERLAPPING_BYTES + repeated + 3 * sqrt(repeated);
}

covey_status lineage_make(const training_design *design, const prepared_table *table,
                          const char *preset, const row_sketch *whole, lineage *made,
                          covey_error *error)
{
    const column *columns = table->columns.columns;
    *made = (lineage){
        .preset = preset,
        .group = design->group_column != NO_COLUMN ? columns[design->group_column].name : NULL,
        .time = design->newest_bin > 0 ? columns[design->time_column].name : NULL,
        .roles = design->roles,
        .base.rows = table->rows,
        .input_rows = table->rows};
    if (design->weight_column != NO_COLUMN)
        made->weight = columns[design->weight_column];
    if (whole)
        made->base = *whole;
    else
        TRY(sketch_rows(design, table, 0, &made->base, error));
    made->latest = made->base;
    return COVEY_OK;
}

static json_t *bytes_to_json(const uint8_t *bytes)
{
    json_t *listed = json_array();
    for (size_t i = 0; i < SKETCH_BYTES; i++)
        json_push(&listed, json_integer(bytes[i]));
    return listed;
}

static json_t *sketch_to_json(const row_sketch *sketch)
{
    return json_pack("{sI so so}", "rows", (json_int_t)sketch->rows, "in_order",
                     bytes_to_json(sketch->in_order), "in_any_order",
                     bytes_to_json(sketch->in_any_order));
}

json_t *lineage_to_json(const lineage *known)
{
    json_t *weight = json_pack("{ss*}", "name", known->weight.name);
    if (!column_spelling_to_json(&known->weight, weight)) {
        json_decref(weight);
        return NULL;
    }
    return json_pack("{ss* ss* ss* ss* so so so sI sI sI}", "preset", known->preset, "group",
                     known->group, "time", known->time, "roles", known->roles, "weight", weight,
                     "base", sketch_to_json(&known->base), "latest", sketch_to_json(&known->latest),
                     "input_rows", (json_int_t)known->input_rows, "updates",
                     (json_int_t)known->updates, "usual_bytes", (json_int_t)known->usual_bytes);
}

static uint64_t count_at(const json_t *object, const char *key)
{
    json_int_t count = json_integer_value(json_object_get(object, key));
    return count > 0 && count < (json_int_t)1 << 60 ? (uint64_t)count : 0;
}

static row_sketch sketch_from_json(const json_t *described)
{
    row_sketch read = {.rows = count_at(described, "rows")};
    for (size_t i = 0; i < SKETCH_BYTES; i++) {
        read.in_order[i] =
            (uint8_t)json_integer_value(json_array_get(json_object_get(described, "in_order"), i));
        read.in_any_order[i] = (uint8_t)json_integer_value(
            json_array_get(json_object_get(described, "in_any_order"), i));
    }
    return read;
}

static const char *text_at(const json_t *object, const char *key, arena *memory)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? arena_printf(memory, "%s", text) : NULL;
}

bool lineage_from_json(const json_t *described, size_t feature_count, arena *memory, lineage *read)
{
    const json_t *weight = json_object_get(described, "weight");
    *read =
        (lineage){.preset = text_at(described, "preset", memory),
                  .group = text_at(described, "group", memory),
                  .time = text_at(described, "time", memory),
                  .roles = text_at(described, "roles", memory),
                  .weight = {.name = text_at(weight, "name", memory), .spread = 1, .deviation = 1},
                  .base = sketch_from_json(json_object_get(described, "base")),
                  .latest = sketch_from_json(json_object_get(described, "latest")),
                  .input_rows = count_at(described, "input_rows"),
                  .updates = count_at(described, "updates"),
                  .usual_bytes = count_at(described, "usual_bytes")};
    return !described ||
           (column_spelling_from_json(weight, memory, &read->weight) && read->base.rows > 0 &&
            read->base.rows <= read->input_rows &&
            (!read->roles || strlen(read->roles) == feature_count) && !memory->failed);
}
