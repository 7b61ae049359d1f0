#include "src/table/read/prepare.h"

#include "src/table/parse/levels.h"
#include "src/table/read/survey.h"
#include "src/table/store/storage_write.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    file scratch;
    spill parked;
    size_t entries_read;
    buffer widened; /* one entry's cells */
    const stop_source *stop;
    const uint32_t *const *ranks; /* as in a survey; NULL when there are no levels to rank */
} first_pass;

static covey_status start_first_pass(first_pass *pass, const read_options *options,
                                     const file *target, covey_error *error)
{
    *pass = (first_pass){.parked.scratch = &pass->scratch, .stop = &options->stop};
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
    buffer_release(&pass->widened);
    file_release(&pass->scratch);
}

static void rank_levels(const uint32_t *const *ranks, const spill_entry *entry, double *cells)
{
    for (size_t c = 0; ranks && c < entry->width; c++) {
        for (size_t r = 0; ranks[c] && r < entry->rows; r++) {
            double *cell = &cells[r * entry->width + c];
            if (*cell >= 0)
                *cell = ranks[c][(size_t)*cell];
        }
    }
}

/* So that the rows are not on disk twice. Where holes can't be punched, they just are. */
static void free_what_was_read(const first_pass *pass)
{
    const spill_entry *newest =
        BUFFER_ITEMS(&pass->parked.entries, spill_entry) + pass->entries_read - 1;
    fallocate(pass->scratch.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
              (off_t)newest->offset);
}

/* Rows that need neither ranks nor a wider type are ready as they were parked. */
static covey_status read_entry(first_pass *pass, const spill_entry *entry, cell_type type,
                               void *stored, covey_error *error)
{
    size_t count = (size_t)entry->rows * entry->width;
    if (!pass->ranks && entry->type == type)
        return file_read(&pass->scratch, entry->offset, stored, count * cell_size(type), error);
    pass->widened.size = 0;
    double *cells = buffer_extend(&pass->widened, count, sizeof *cells);
    if (!cells)
        return NO_MEMORY(error);
    TRY(spill_read(&pass->scratch, entry, cells, error));
    rank_levels(pass->ranks, entry, cells);
    cells_narrow(cells, count, type, stored);
    return COVEY_OK;
}

static covey_status supply_parked(void *user, uint64_t first, size_t count, cell_type type,
                                  void *stored, covey_error *error)
{
    first_pass *pass = user;
    TRY(stop_check(pass->stop, error));
    const spill_entry *entries = BUFFER_ITEMS(&pass->parked.entries, spill_entry);
    for (uint64_t row = first; row < first + count;) {
        const spill_entry *entry = &entries[pass->entries_read++];
        char *into = (char *)stored + (row - first) * entry->width * cell_size(type);
        TRY(read_entry(pass, entry, type, into, error));
        row += entry->rows;
    }
    free_what_was_read(pass);
    return COVEY_OK;
}

static covey_status write_parked(first_pass *pass, const covey_table *source, const schema *columns,
                                 gap_list gaps, size_t shard_limit, bool durable,
                                 const file *target, covey_error *error)
{
    table_content content = {columns, pass->parked.rows, CELL_U8, supply_parked, pass, gaps};
    if (content.rows == 0)
        return BAD_INPUT(error, "%s has no rows", source_name(source));
    const spill_entry *entries = BUFFER_ITEMS(&pass->parked.entries, spill_entry);
    for (size_t i = 0; i < BUFFER_COUNT(&pass->parked.entries, spill_entry); i++)
        if (entries[i].type > content.type)
            content.type = entries[i].type;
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
    return spill_append(&self->pass.parked, &changed, error);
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

static covey_status supply_chosen(void *user, uint64_t first, size_t count, cell_type type,
                                  void *stored, covey_error *error)
{
    (void)type; /* it is the source's own */
    const row_choice *choice = user;
    return prepared_read_rows(choice->source, choice->chosen + first, count, stored, error);
}

covey_status table_prepare_subset(const prepared_table *source, const shard_row *chosen,
                                  size_t count, const file *target, covey_error *error)
{
    TRY(check_one_shard(source->opened.path, count, error));
    row_choice choice = {source, chosen};
    table_content content = {&source->columns, count,   source->layout.type,
                             supply_chosen,    &choice, {0}};
    return storage_write(&content, SHARD_ROW_LIMIT, false, target, error);
}
