#include "src/table/read/prepare.h"

#include "src/table/parse/levels.h"
#include "src/table/read/footprint.h"
#include "src/table/read/survey.h"
#include "src/table/store/storage_write.h"

#include <unistd.h>

typedef struct {
    file scratch;
    spill parked;
    const read_options *options;
    cell_type type;               /* that holds all the cells */
    const uint32_t *const *ranks; /* as in a survey; NULL when there are no levels to rank */
} first_pass;

static covey_status start_first_pass(first_pass *pass, const read_options *options,
                                     const file *target, covey_error *error)
{
    *pass = (first_pass){.parked.scratch = &pass->scratch, .options = options};
    if (options->helpers)
        return options->helpers->create_scratch(options->helpers->user, &pass->scratch, error);
    if (options->scratch)
        TRY(file_create_unique(&pass->scratch, options->scratch, error));
    else
        TRY(file_create_scratch(&pass->scratch, target->path, ".spill", error));
    /* Only this process reads it, and without a name it can't outlive a kill. */
    pass->scratch.temporary = unlink(pass->scratch.path) != 0;
    return COVEY_OK;
}

static void release_first_pass(first_pass *pass)
{
    spill_release(&pass->parked);
    file_release(&pass->scratch);
}

static covey_status write_parked(first_pass *pass, const covey_table *source, const schema *columns,
                                 gap_list gaps, size_t shard_limit, bool durable,
                                 const file *target, covey_error *error)
{
    table_content content = {.columns = columns,
                             .rows = pass->parked.rows,
                             .type = pass->type,
                             .gaps = gaps,
                             .parked = &pass->parked,
                             .ranks = pass->ranks,
                             .helpers = pass->options->helpers,
                             .owner_bytes =
                                 preparation_bytes(columns->count) + schema_level_bytes(columns),
                             .stop = pass->options->stop};
    if (content.rows == 0)
        return BAD_INPUT(error, "%s has no rows", source_name(source));
    return storage_write(&content, shard_limit, durable, target, error);
}

covey_status table_prepare(const covey_table *source, const read_options *options,
                           size_t shard_limit, bool durable, const file *target, covey_error *error)
{
    if (shard_limit < 1 || shard_limit > SHARD_ROW_LIMIT)
        return BAD_INPUT(error, "--shard-rows must be from 1 to %d", SHARD_ROW_LIMIT);
    first_pass pass;
    survey found = {0};
    covey_status status = start_first_pass(&pass, options, target, error);
    if (status == COVEY_OK)
        status = survey_table(source, options, &pass.parked, &found, error);
    pass.type = found.type;
    for (size_t c = 0; c < found.columns.count; c++)
        if (found.ranks[c])
            pass.ranks = found.ranks;
    if (status == COVEY_OK)
        status = write_parked(&pass, source, &found.columns, found.gaps, shard_limit, durable,
                              target, error);
    arena_release(&found.memory);
    release_first_pass(&pass);
    return status;
}

static covey_status check_one_shard(const char *source, uint64_t rows, covey_error *error)
{
    if (rows <= SHARD_ROW_LIMIT)
        return COVEY_OK;
    return BAD_INPUT(error, "%s: at most %d rows can be held out. Pass a smaller table to --valid.",
                     source, SHARD_ROW_LIMIT);
}

/* Rows on their way into a known schema. */
typedef struct {
    const bool *needed; /* NULL where all columns are, and all categories get new levels */
    size_t shard_limit;

    first_pass pass;
    arena memory;
    column *columns;
    notation spelling;
    size_t *kept;     /* the columns that get new levels */
    level_set *added; /* those levels, for each of them */
    size_t kept_count;
    buffer cells;
} conformer;

static covey_status park_with_texts(void *user, const chunk *rows, covey_error *error)
{
    conformer *self = user;
    self->cells.size = 0;
    buffer_put(&self->cells, rows->cells, rows->rows * rows->width, sizeof *rows->cells);
    TRY(buffer_status(&self->cells, error));
    chunk changed = *rows;
    changed.cells = BUFFER_ITEMS(&self->cells, double);
    for (size_t i = 0; i < rows->rows * self->kept_count; i++) {
        size_t k = i % self->kept_count;
        double *cell =
            BUFFER_ITEMS(&self->cells, double) + i / self->kept_count * rows->width + self->kept[k];
        if (*cell != UNSEEN_LEVEL)
            continue;
        if (!levels_find(&self->added[k], rows->texts[i], cell))
            TRY(levels_meet(&self->added[k], &self->spelling, rows->texts[i], 0, cell, error));
        *cell += *cell >= 0 ? (double)self->columns[self->kept[k]].level_count : 0;
    }
    TRY(spill_append(&self->pass.parked, &changed, error));
    self->pass.type = cell_wider(self->pass.type, spill_newest_type(&self->pass.parked));
    return COVEY_OK;
}

/* They follow the known levels, the most frequent first. */
static covey_status append_levels(conformer *self, size_t k, const uint32_t **ranks,
                                  covey_error *error)
{
    column *grown = &self->columns[self->kept[k]], found;
    const uint32_t *found_ranks;
    TRY(levels_rank(&self->added[k], &self->memory, &found, &found_ranks, error));
    size_t known = grown->level_count, count = known + found.level_count;
    const char **levels = ARENA_ARRAY(&self->memory, const char *, count);
    uint32_t *rank_of = ARENA_ARRAY(&self->memory, uint32_t, count);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        levels[i] = i < known ? grown->levels[i] : found.levels[i - known];
        rank_of[i] = (uint32_t)(i < known ? i : known + found_ranks[i - known]);
    }
    grown->levels = levels;
    grown->level_count = count;
    ranks[self->kept[k]] = rank_of;
    return COVEY_OK;
}

static covey_status read_like(conformer *self, const covey_table *source, read_options options,
                              const schema *like, covey_error *error)
{
    const column **wanted = ARENA_ARRAY(&self->memory, const column *, like->count);
    const uint32_t **ranks = ARENA_ARRAY(&self->memory, const uint32_t *, like->count);
    options.kept = (text_list){ARENA_ARRAY(&self->memory, const char *, like->count), 0};
    options.takes_new_levels = !self->needed;
    self->columns = arena_copy(&self->memory, like->columns, like->count, sizeof(column));
    self->added = ARENA_ARRAY(&self->memory, level_set, like->count);
    self->kept = ARENA_ARRAY(&self->memory, size_t, like->count);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t c = 0; c < like->count; c++) {
        const column *known = wanted[c] =
            !self->needed || self->needed[c] ? &like->columns[c] : NULL;
        if (!known || known->kind != COLUMN_CATEGORY || (self->needed && !known->is_text))
            continue;
        self->kept[self->kept_count++] = c;
        options.kept.items[options.kept.count++] = known->name;
    }
    TRY(notation_from_options(&options, &self->spelling, error));
    TRY(source_read_as(source, &options, wanted, like->count, park_with_texts, self, error));
    for (size_t k = 0; k < self->kept_count; k++)
        TRY(append_levels(self, k, ranks, error));
    self->pass.ranks = self->kept_count > 0 ? ranks : NULL;
    return self->needed ? check_one_shard(source_name(source), self->pass.parked.rows, error)
                        : COVEY_OK;
}

static covey_status conform(conformer *self, const covey_table *source, const read_options *options,
                            const schema *like, const file *target, covey_error *error)
{
    covey_status status = start_first_pass(&self->pass, options, target, error);
    if (status == COVEY_OK)
        status = read_like(self, source, *options, like, error);
    if (status == COVEY_OK)
        status = write_parked(&self->pass, source, &(schema){self->columns, like->count},
                              (gap_list){0}, self->shard_limit, false, target, error);
    for (size_t k = 0; k < self->kept_count; k++)
        levels_release(&self->added[k]);
    buffer_release(&self->cells);
    arena_release(&self->memory);
    release_first_pass(&self->pass);
    return status;
}

covey_status table_prepare_like(const covey_table *source, const read_options *options,
                                const schema *like, const bool *needed, const file *target,
                                covey_error *error)
{
    return conform(&(conformer){.needed = needed, .shard_limit = SHARD_ROW_LIMIT}, source, options,
                   like, target, error);
}

covey_status table_prepare_extending(const covey_table *source, const read_options *options,
                                     const schema *like, size_t shard_limit, const file *target,
                                     covey_error *error)
{
    return conform(&(conformer){.shard_limit = shard_limit}, source, options, like, target, error);
}

typedef struct {
    const prepared_table *source;
    const shard_row *chosen;
} row_choice;

static covey_status supply_chosen(void *user, uint64_t first, size_t count, void *stored,
                                  covey_error *error)
{
    const row_choice *choice = user;
    return prepared_read_rows(choice->source, choice->chosen + first, count, stored, error);
}

covey_status table_prepare_subset(const prepared_table *source, const shard_row *chosen,
                                  size_t count, const file *target, covey_error *error)
{
    TRY(check_one_shard(source->opened.path, count, error));
    row_choice choice = {source, chosen};
    table_content content = {&source->columns, count, source->layout.type, .supply = supply_chosen,
                             .user = &choice};
    return storage_write(&content, SHARD_ROW_LIMIT, false, target, error);
}
