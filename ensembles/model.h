/* A trained ensemble: how it is put together, saved and described. inference.h runs it. */
#ifndef COVEY_ENSEMBLES_MODEL_H
#define COVEY_ENSEMBLES_MODEL_H

#include "ensembles/features/view.h"
#include "ensembles/lineage.h"
#include "src/base/archive.h"

#include <covey/model.h>

enum { LEVEL_LIMIT = 4, REFERENCE_ROW_LIMIT = 32 };

typedef struct {
    const char *spec;
    const learner_kind *kind;
    size_t level;
    size_t output; /* as target_output_of() numbers them */
    double weight; /* in that output; 0 for a member that only feeds the next level */
    double score;  /* held out, as users see it; NaN if unknown */
    size_t fold_count;
    class_subset classes;
    archive_extent stored; /* in the file that it was read from; else only the size is set */

    /* Empty and NULL in an outline, until the member is loaded. */
    cursor fitted; /* what fit() wrote for each fold, as buffer_put_sized() joins it */
    const fitted_fold *const *loaded;
} model_member;

/* Read-only once built, and then safe from several threads. It borrows nothing. */
struct covey_model {
    arena memory;
    target_encoding target;

    /* Level 0 sees the model's features. A later level sees those, and after them each output of
     * each member of the level before it. */
    problem levels[LEVEL_LIMIT];
    size_t level_count;
    feature_set generated; /* a fold of level 0 may see any of its columns */

    model_member *members; /* level after level */
    size_t member_count;

    /* For each class, the weight of the members that have it, or 1 if all do. NULL if all have all.
     */
    const double *coverage;

    double temperature;
    const double *factors;          /* of the classes, for metrics_decide(); or NULL */
    double offsets[QUANTILE_LIMIT]; /* that calibrate the quantiles, in the learners' unit */
    double score;                   /* held out, as users see it; NaN if unknown */
    uint64_t rows;                  /* that it was trained on */
    double *importance;             /* for each feature; they sum to 1, or are all 0 */
    chunk reference;                /* see explain/reference.h; no rows in a model of version 1 */
    const float *profile;           /* see drift.h; NULL in a model of version 1 */
    lineage origin;

    readership readers; /* of the files that it was read from or trained on */
    file_stamp stamp;   /* of the file that it was read from */
    uint64_t digest;    /* of that file's content, so that copies can be told from other models */
};

/* A member on its way into a model. */
typedef struct {
    const char *spec; /* the text of its member_spec */
    size_t level, output;
    double weight, loss; /* from its combination */
    size_t fold_count;
    const cursor *fitted;     /* for each fold */
    const double *importance; /* for each feature, summed over the folds, on any scale */
    class_subset classes;
} trained_member;

typedef struct {
    const training_design *design;
    const trained_member *members; /* level after level */
    size_t member_count;
    double temperature, loss; /* from the combination */

    const schema *stacked_features; /* all that each level after the first sees, if there are any */
    const feature_set *generated;   /* that the folds saw; may be NULL */
    const double *factors, *offsets; /* as in a model; may be NULL */
    const lineage *origin;           /* may be NULL; its usual_bytes are the members' own if 0 */
} model_parts;

/* Copies what it needs. Members of the last level that have no weight are dropped, and their
 * `fitted` and `importance` are not read. So are generated features that no fold sees. Free
 * `*model` with model_free(). */
covey_status model_build(const model_parts *parts, covey_model **model, covey_error *error);

void model_free(covey_model *model);

/* Copies it. */
covey_status model_set_origin(covey_model *model, const lineage *origin, covey_error *error);

/* Sets `coverage` from the members. Check model->memory.failed. */
void model_find_coverage(covey_model *model);

/* Of its members and its generated features. */
size_t model_learned_bytes(const covey_model *model);

/* Those of a column in a profile, where unseen levels have one too. */
static inline size_t profile_bins(const column *feature)
{
    return size_min(column_bin_count(feature) + (feature->kind == COLUMN_CATEGORY), BIN_LIMIT);
}

/* The numbers in the profile of a model with these features. */
size_t profile_size(const schema *features);

/* As fold_load(), for one of that member's folds. */
covey_status model_load_fold(const covey_model *model, const model_member *member, cursor fitted,
                             arena *memory, const fitted_fold **fold);

/* Loads a member that is otherwise complete from `fitted`, which lives in the model's memory.
 * COVEY_BAD_INPUT comes with no message. */
covey_status model_load_member(covey_model *model, model_member *member, cursor fitted,
                               covey_error *error);

typedef struct {
    char text[17];
} model_version;

/* The digest, as a server and its clients name it. */
model_version model_version_of(const covey_model *model);

bool model_is_file(const char *path);

/* `target` is usually the partial file of an output_file. Equal models give equal files. */
covey_status model_write(const covey_model *model, const file *target, covey_error *error);
covey_status model_read(const char *path, covey_model **model, covey_error *error);

/* Reads all but what the members have learnt, in little time and memory. An outline serves to
 * describe the model, to read rows for it and to finish its sums. */
covey_status model_read_outline(const char *path, covey_model **model, covey_error *error);

/* Loads into an outline of `path` the members whose flag in `chosen` is set, or all if that is
 * NULL. Those that are loaded already stay. No other thread may use the model meanwhile. */
covey_status model_read_members(covey_model *model, const char *path, const bool *chosen,
                                covey_error *error);

/* {"task", "target", "classes", "rows", "metric", "score", "temperature", "members": [{"member",
 * "kind", "score", "weight", ...}], "features": [{"name", "kind", "importance"}]}, or NULL without
 * memory. */
json_t *model_describe(const covey_model *model);
json_t *model_describe_members(const covey_model *model);

#endif
