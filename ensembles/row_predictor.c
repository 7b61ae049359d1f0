#include "ensembles/row_predictor.h"

#include "src/base/text.h"
#include "src/table/parse/interpreter.h"
#include "src/table/read/read_options.h"

#include <stdlib.h>

/* Predictions keep their bits in blocks of this size. */
enum { BLOCK_ROWS = CHUNK_ROW_MULTIPLE };

struct covey_predictor {
    const covey_model *model;
    arena memory;
    size_t column_count;

    /* For each feature. */
    size_t *sources;
    interpreter *readers;
    const char **texts;

    double *cells; /* of a block */
    arena_reserve reserve;
};

static covey_status match_names(covey_predictor *self, const char *const *names, covey_error *error)
{
    const schema *features = &self->model->levels[0].features;
    column *named = ARENA_ARRAY(&self->memory, column, self->column_count);
    bool *taken = ARENA_ARRAY(&self->memory, bool, self->column_count);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t c = 0; c < self->column_count; c++)
        if (!(named[c].name = names[c]) || !text_is_utf8(names[c]))
            return BAD_INPUT(error, "column %zu of the predictor needs a name, in UTF-8", c + 1);
    for (size_t f = 0; f < features->count; f++) {
        const char *name = features->columns[f].name;
        TRY(schema_find(&(schema){named, self->column_count}, name, "the list of columns",
                        "the model", &self->sources[f], error));
        if (taken[self->sources[f]])
            return BAD_INPUT(
                error,
                "the list of columns has one name for two that the model needs, such as \"%s\"",
                excerpt_of(name).text);
        taken[self->sources[f]] = true;
    }
    return COVEY_OK;
}

static covey_status start_readers(covey_predictor *self, covey_error *error)
{
    const schema *features = &self->model->levels[0].features;
    notation spelling;
    TRY(notation_from_options(&(read_options){0}, &spelling, error));
    for (size_t f = 0; f < features->count; f++) {
        interpreter *reader = &self->readers[f];
        reader->name = features->columns[f].name;
        TRY(interpreter_conform(reader, &features->columns[f], &spelling, &self->memory, error));
        TRY(levels_add_aliases(&reader->levels, error));
    }
    return COVEY_OK;
}

/* A full block of zeros takes every array that any rows do, at its largest. */
static covey_status size_reserve(covey_predictor *self, covey_error *error)
{
    arena scratch = {0};
    double *predictions = ARENA_ARRAY(&scratch, double, BLOCK_ROWS *inference_width(self->model));
    chunk zeros = {
        .rows = BLOCK_ROWS, .width = inference_cell_count(self->model), .cells = self->cells};
    covey_status status =
        predictions ? predictor_predict(self, &zeros, predictions, error) : NO_MEMORY(error);
    arena_release(&scratch);
    TRY(status);
    arena_fill_reserve(&self->reserve, &self->memory);
    return self->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

static covey_status prepare(covey_predictor *self, const char *const *names, covey_error *error)
{
    size_t features = inference_feature_count(self->model);
    self->sources = ARENA_ARRAY(&self->memory, size_t, features);
    self->readers = ARENA_ARRAY(&self->memory, interpreter, features);
    self->texts = ARENA_ARRAY(&self->memory, const char *, features);
    self->cells = ARENA_ARRAY(&self->memory, double, BLOCK_ROWS *inference_cell_count(self->model));
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t f = 0; f < features; f++)
        self->sources[f] = f;
    if (names)
        TRY(match_names(self, names, error));
    TRY(start_readers(self, error));
    return size_reserve(self, error);
}

static covey_status create(const covey_model *model, const char *const *names, size_t count,
                           covey_predictor **predictor, covey_error *error)
{
    *predictor = calloc(1, sizeof **predictor);
    if (!*predictor)
        return NO_MEMORY(error);
    **predictor = (covey_predictor){.model = model, .column_count = count};
    covey_status status = prepare(*predictor, names, error);
    if (status != COVEY_OK) {
        covey_predictor_free(*predictor);
        *predictor = NULL;
    }
    return status;
}

covey_status covey_predictor_create(const covey_model *model, const char *const *columns,
                                    size_t column_count, covey_predictor **predictor,
                                    covey_error *error)
{
    if (!model || !columns || !predictor)
        return BAD_INPUT(error, "covey_predictor_create needs a model, the names of columns and a "
                                "place for the predictor");
    return create(model, columns, column_count, predictor, error);
}

covey_status predictor_create_in_order(const covey_model *model, covey_predictor **predictor,
                                       covey_error *error)
{
    return create(model, NULL, inference_feature_count(model), predictor, error);
}

size_t covey_predictor_width(const covey_predictor *predictor)
{
    return predictor ? inference_width(predictor->model) : 0;
}

/* A level may have had spaces around it in a table from memory. */
static covey_status read_text(interpreter *reader, const reading *context, const char *text,
                              size_t position, double *cell, covey_error *error)
{
    if (reader->kind == COLUMN_CATEGORY && levels_find(&reader->levels, text, cell))
        return COVEY_OK;
    short_text trimmed;
    size_t length = strlen(text);
    text = notation_trim(text, &length);
    if (text[length] && length < sizeof trimmed.text) {
        *(char *)mempcpy(trimmed.text, text, length) = '\0';
        text = trimmed.text;
    }
    /* What one caller's spelling shows must not decide how the next one's is read. */
    reader->numbers = number_style_of(reader->levels.known);
    reader->dates = date_style_of(reader->levels.known);
    return interpret_text(reader, context, text, position, cell, error);
}

static covey_status read_cell(interpreter *reader, const reading *context, covey_cell given,
                              size_t position, double *cell, covey_error *error)
{
    if (given.text)
        return read_text(reader, context, given.text, position, cell, error);
    if (reader->kind == COLUMN_CATEGORY && fabs(given.number) >= 0x1p53)
        return BAD_INPUT(error,
                         "%s: column \"%s\" holds labels, and a number this large has lost digits. "
                         "Give it as text.",
                         place_in(context, position).text, excerpt_of(reader->name).text);
    return interpret_number(reader, context, given.number, position, cell, error);
}

covey_status predictor_read_row(covey_predictor *self, const covey_cell *given, const char *source,
                                size_t row, double *cells, covey_error *error)
{
    reading context = {.source = source};
    for (size_t f = 0; f < inference_feature_count(self->model); f++) {
        interpreter *reader = &self->readers[f];
        covey_cell cell = given[self->sources[f]];
        TRY(read_cell(reader, &context, cell, row + 1, &cells[f], error));
        self->texts[f] = cell.text;
        if (reader->levels.known->is_text && !cell.text && !isnan(cell.number))
            return BAD_INPUT(error, "%s: column \"%s\" holds text, but this row has a number",
                             place_in(&context, row + 1).text, excerpt_of(reader->name).text);
    }
    return feature_set_extend(&self->model->generated, self->texts, cells) ? COVEY_OK
                                                                           : NO_MEMORY(error);
}

covey_status predictor_predict(covey_predictor *self, const chunk *rows, double *predictions,
                               covey_error *error)
{
    for (size_t first = 0; first < rows->rows; first += BLOCK_ROWS) {
        chunk block = chunk_slice(rows, first, BLOCK_ROWS, 0);
        TRY(inference_predict_within(self->model, &block, &self->reserve,
                                     predictions + first * inference_width(self->model), error));
    }
    return COVEY_OK;
}

covey_status covey_predictor_run(covey_predictor *predictor, const covey_cell *cells, size_t rows,
                                 double *predictions, covey_error *error)
{
    if (!predictor || (rows > 0 && (!cells || !predictions)))
        return BAD_INPUT(error,
                         "covey_predictor_run needs a predictor, cells and room for results");
    const covey_model *model = predictor->model;
    for (size_t first = 0; first < rows; first += BLOCK_ROWS) {
        chunk block = {first, size_min(BLOCK_ROWS, rows - first), inference_cell_count(model),
                       predictor->cells, NULL};
        for (size_t r = 0; r < block.rows; r++)
            TRY(predictor_read_row(predictor, cells + (first + r) * predictor->column_count,
                                   "the cells", first + r, predictor->cells + r * block.width,
                                   error));
        TRY(predictor_predict(predictor, &block, predictions + first * inference_width(model),
                              error));
    }
    return COVEY_OK;
}

void covey_predictor_free(covey_predictor *predictor)
{
    if (!predictor)
        return;
    for (size_t f = 0; predictor->readers && f < inference_feature_count(predictor->model); f++)
        levels_release(&predictor->readers[f].levels);
    arena_release(&predictor->memory);
    free(predictor);
}
