/* Reading single folds of a member from its model file, for a rank that can't hold the member.
 * Nothing here calls HDF5, so it is safe on compute threads. `source` is the file that the outline
 * `model` was read from. */
#ifndef COVEY_ENSEMBLES_FOLD_FILE_H
#define COVEY_ENSEMBLES_FOLD_FILE_H

#include "ensembles/model.h"

/* Plain data, which may be sent to another rank. */
typedef struct {
    uint64_t offset, size;
} fold_extent;

/* Fills an extent for each fold of the member. */
covey_status fold_file_locate(const covey_model *model, size_t member, const file *source,
                              fold_extent *folds, covey_error *error);

/* Checks the member's checksum, which covers all its folds, in little memory. */
covey_status fold_file_check(const covey_model *model, size_t member, const file *source,
                             covey_error *error);

/* `*loaded` is for the predict() of the member's kind, and lives in `memory`. */
covey_status fold_file_load(const covey_model *model, size_t member, const file *source,
                            fold_extent fold, arena *memory, const fitted_fold **loaded,
                            covey_error *error);

/* As that, through the load() of `kind` in place of the member's own. */
covey_status fold_file_load_as(const learner_kind *kind, const covey_model *model, size_t member,
                               const file *source, fold_extent fold, arena *memory,
                               const fitted_fold **loaded, covey_error *error);

/* For a caller who finds a fold's bytes wrong. */
covey_status fold_file_damaged(const file *source, size_t member, covey_error *error);

#endif
