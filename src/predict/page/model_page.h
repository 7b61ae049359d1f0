/* The HTML page about a model and how it does on one table. docs/explaining.md describes it. */
#ifndef COVEY_PREDICT_PAGE_MODEL_PAGE_H
#define COVEY_PREDICT_PAGE_MODEL_PAGE_H

#include "ensembles/model.h"
#include "src/table/sample.h"

typedef struct {
    const covey_model *model;
    const char *source;        /* the table's name */
    const json_t *scores;      /* as covey_model_evaluate() gives them */
    const metric_tally *tally; /* of all rows */
    chunk rows;                /* up to EFFECT_ROWS of them, as model_read_rows() gives them */
    chunk outcomes; /* of a regression, up to SHOWN_OUTCOMES: the truth, the prediction */
} model_evidence;

enum { EFFECT_ROWS = 200, SHOWN_OUTCOMES = 2000 };

/* `target` is empty. */
covey_status model_page_write(const model_evidence *evidence, const file *target,
                              covey_error *error);

#endif
