/* The operations of a kind of learner. A new kind is a file that defines one learner_kind, and a
 * row in learner.c. */
#ifndef COVEY_ENSEMBLES_LEARNER_H
#define COVEY_ENSEMBLES_LEARNER_H

#include "ensembles/attribution.h"
#include "ensembles/onnx/level.h"
#include "ensembles/practice.h"
#include "src/base/control.h"
#include "src/table/frame.h"

/* What a model learns: which features lead to what kind of output. */
typedef struct {
    schema features;
    objective goal;
} problem;

/* Targets and weights have one entry for each row of the frame, and are finite. */
typedef struct {
    frame rows;
    const float *targets;
    const float *weights; /* their mean is about 1 */
} labelled_frame;

/* Some rows, and which of them to learn from: ascending, each with a weight above zero. */
typedef struct {
    labelled_frame all;
    const uint32_t *chosen;
    size_t count;
} chosen_rows;

typedef struct {
    size_t shard, first, count;
    bool only_labels; /* its cells will not be read */
} row_range;

/* A table that is lent a part at a time, so that a fit on all of it needs memory for one shard. The
 * sizes of the shards differ by one row at most. Safe from several threads. */
typedef struct shard_stream {
    uint64_t rows;
    size_t shard_count;
    size_t (*shard_rows)(const struct shard_stream *self, size_t shard);

    /* A thread has one range open at a time. It may work in `memory`. */
    covey_status (*open)(const struct shard_stream *self, row_range range, arena *memory,
                         chosen_rows *lent, covey_error *error);
    void (*close)(const struct shard_stream *self, row_range range);
} shard_stream;

/* Lets a long fit go on where a killed one stopped, with the same result. */
typedef struct {
    cursor earlier; /* all that was saved, joined and aligned to 8 */
    void (*save)(void *user, cursor progress);
    void *user;
} fit_checkpoints;

typedef struct {
    const problem *posed;
    const void *settings; /* the kind's own struct */
    uint64_t seed;

    /* The rows to learn from: at least one, ascending, each with a weight above zero. The other
     * rows of the shard must have no effect. Some classes may have no row here. */
    labelled_frame shard;
    const uint32_t *chosen;
    size_t chosen_count;
    const shard_stream *stream; /* or NULL; it replaces `shard` and `chosen`, but not their count */

    const labelled_frame *held_out; /* for early stopping; NULL when there is none */
    size_t threads;                 /* that the fit may use; its result never depends on them */
    task_control *control;
    bool shares_shard; /* do without the copy of fit_cost.copy_bytes; the result is the same */

    /* Of fit_cost.spillable_bytes, this much may stay in memory, and the rest goes to the folder.
     */
    size_t spare_bytes;
    const char *scratch;
    const fit_checkpoints *checkpoints; /* may be NULL, and a kind may pass over them */
} fit_request;

typedef struct {
    buffer *fitted;     /* gets the model, as load() reads it and docs/formats.md describes it */
    double *importance; /* zeroed, one for each feature; gets sizes on any scale, none negative */
    uint32_t rounds;    /* gets the trees per output, epochs or iterations that were run */
} fit_result;

enum { LAYER_LIMIT = 8 };

typedef struct {
    uint32_t count;
    uint32_t widths[LAYER_LIMIT];
} layer_list;

/* A setting is a uint32_t, a double, a layer_list ("256x256") or the uint32_t index of a word, in
 * the kind's own struct. */
typedef enum { SETTING_WHOLE, SETTING_REAL, SETTING_LAYERS, SETTING_WORD } setting_type;

typedef struct {
    const char *name;
    setting_type type;
    size_t offset;
    double lowest, highest;   /* for layers, of each width */
    const char *const *words; /* those on offer, and then NULL */
} setting;

enum { SETTINGS_SIZE_LIMIT = 192 };

/* The sizes that the cost of a fit depends on. */
typedef struct {
    const problem *posed;
    size_t shard_rows, chosen_rows, held_out_rows;
    double leaves_per_row; /* of a tree that is grown until its leaves are pure; 0 if unknown */
    size_t streamed_rows;  /* with a stream, of its largest shard; `shard_rows` is then of all */
} fit_shape;

/* How often the shard's bins have doubled since they filled a core's cache. */
static inline double fit_shape_overflow(const fit_shape *shape)
{
    double cells = (double)shape->shard_rows * (double)shape->posed->features.count;
    return log2(fmax(cells / 1e6, 1));
}

/* What limits a fit that ranks share by blocks of rows. */
typedef struct {
    double blocks;
    double round_exchanges, round_bytes; /* the steps of a round, and what a rank sums in them */
} fit_sharing;

/* Estimates from the shape alone, for ordering tasks and sizing jobs. */
typedef struct {
    double rounds; /* if it doesn't stop early */
    bool may_stop_early;
    double round_steps;   /* calls of control_step() */
    double round_seconds; /* on one core of a server of about 2022 */
    double fixed_seconds;
    double peak_bytes;   /* beside the shard */
    double copy_bytes;   /* of those, a private copy of the shard that only makes the fit faster */
    double fitted_bytes; /* of the result, if it doesn't stop early */
    bool has_fixed_size; /* the result is as large after any number of rounds */
    double spillable_bytes; /* beyond the peak: what makes the fit faster if it stays in memory */
    fit_sharing sharing;
} fit_cost;

/* What predicting takes: seconds for one row on the machine of the shipped records, by the work
 * that they go to. The time model learns what they leave. */
typedef struct {
    double sweeps;   /* through small trees */
    double descents; /* through large ones, which wait for memory */
    double products; /* of dense layers */
    double rest;     /* encoding, activations, links and sums */

    double loaded_bytes; /* that load() adds to the fitted ones */
} member_cost;

/* What network_sizes() takes. */
typedef struct {
    layer_list hidden;
    size_t waves_per_number;
} network_outline;

enum { PRACTICE_TURNS = 3 };

typedef struct {
    const char *name;
    int version;     /* raised whenever a change alters the results or the speed of fit() */
    bool reads_bins; /* and never values; the other kinds read values alone */

    const setting *settings;
    size_t setting_count;
    const void *defaults;
    size_t settings_size;

    /* A pure function of the request, unless control_cuts_short() ends it. */
    covey_status (*fit)(const fit_request *request, fit_result *result, covey_error *error);

    /* Checks every length and index in `fitted`, and gives COVEY_BAD_INPUT, with no message, if one
     * is wrong. The model lives in `memory`, and may borrow the problem and the bytes, which are
     * aligned to 8. */
    covey_status (*load)(const problem *posed, cursor fitted, arena *memory, const void **model);

    /* Writes goal.width finite outputs for each row. Safe from several threads. A row's outputs
     * depend at most on its block of CHUNK_ROW_MULTIPLE rows, counted from the frame's start. */
    covey_status (*predict)(const void *model, const frame *rows, float *outputs,
                            covey_error *error);

    fit_cost (*cost)(const void *settings, const fit_shape *shape);

    /* Of one fold, known by the size of what fit() wrote. */
    member_cost (*prediction_cost)(const void *settings, const problem *posed, double fitted_bytes);

    /* A kind may leave the rest zero. */

    /* Of a fit's time, in matrix products. The speed probe likens the rest to growing trees. */
    double product_share;

    /* Each draws the settings of one fit that calibration times on every table. Without any, it
     * times the defaults. */
    void (*practice[PRACTICE_TURNS])(practice_draft *spec);

    /* Gives, as float [rows, goal.width], what predict() does. Without it, export is refused. */
    onnx_value (*onnx)(onnx_level *level, const void *model);

    /* Exact Shapley values of a regression, which are otherwise sampled through predict(). The
     * first gives what the second takes, in `memory`, or NULL if it can't be done for this model.
     */
    const void *(*prepare_attribution)(const void *model, arena *memory);
    void (*attribute)(const void *prepared, const attribution *task);

    /* Of its columns; a kind that doesn't is not shown those that have one. */
    bool keeps_directions;

    /* The setting that bounds the rounds, if "patience" can end them sooner. */
    const char *rounds_setting;

    /* About when it stops, if it goes by how far boosting gets on the table: that is the best round
     * of a booster, times its rate and the square root of its leaves. */
    double (*likely_rounds)(const void *settings, double reach);

    bool streams; /* fit() and cost() take a stream, as span=table gives them */

    /* For span=all: the defaults, and the name of a method in src/train/distributed that takes
     * these settings. */
    const void *distributed_defaults;
    const char *(*distributed_method)(const void *settings);
    bool distributes_stream; /* that method gives just what fit() does with a stream */

    /* Only if load() gives a `network`, whose wide layers coded inference can then spread. */
    network_outline (*outline_network)(const void *settings, const problem *posed);
} learner_kind;

/* NULL past the last kind. */
const learner_kind *learner_kind_at(size_t index);

/* NULL if there is none. */
const learner_kind *learner_kind_named(const char *name);

#endif
