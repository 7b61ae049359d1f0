/* The models that a server has, and keeping them up to date with their files. */
#ifndef COVEY_SERVE_REPOSITORY_H
#define COVEY_SERVE_REPOSITORY_H

#include "ensembles/drift.h"
#include "ensembles/row_predictor.h"
#include "src/table/parse/lexicon.h"

#include <pthread.h>
#include <stdatomic.h>

/* One version of a model. It lives until its last user lets go. */
typedef struct {
    covey_model *model;
    model_version version;
    lexicon inputs;
    covey_predictor **predictors; /* for each worker, which makes its own when it needs it */
    size_t predictor_count;
    atomic_size_t users;
    arena memory;

    pthread_mutex_t tally_lock;
    drift_tally tally;

    /* For each feature. The main thread alone uses these. */
    bool *has_drifted;
    double *quiet_until;
} served_model;

typedef struct {
    const char *name, *path;
    atomic_uint_least64_t batches, reloads, failed_reloads;

    /* Under the repository's lock. */
    served_model *current;
    bool has_news;
    covey_error news; /* of the last reload */

    file_stamp tried, seen; /* the reloader's */
} model_slot;

/* Start from REPOSITORY_EMPTY. */
typedef struct {
    arena memory;
    model_slot *slots;
    size_t count, workers;
    pthread_mutex_t lock;
    pthread_t reloader;
    atomic_bool is_reloading;
} repository;

#define REPOSITORY_EMPTY                  \
    {                                     \
        .lock = PTHREAD_MUTEX_INITIALIZER \
    }

/* Loads the models, and starts a thread that reloads those whose files change. */
covey_status repository_open(repository *self, const char *const *paths, size_t count,
                             size_t workers, covey_error *error);

/* Sets `*slot` if the name is known, and lends the model if `version` is its own or empty. Safe
 * from any thread, as is the next. */
covey_status repository_borrow(repository *self, const char *name, const char *version,
                               model_slot **slot, served_model **lent, covey_error *error);

served_model *repository_borrow_current(repository *self, model_slot *slot);

/* Accepts NULL. */
void served_model_return(served_model *lent);

/* Tells of reloads and of drift since the last call. */
void repository_tell(repository *self, const listener *audience);

void repository_close(repository *self);

#endif
