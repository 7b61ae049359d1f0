/* The root's way from the user's table and options to the data that ranks train on. */
#ifndef COVEY_TRAIN_TRAINING_INPUT_H
#define COVEY_TRAIN_TRAINING_INPUT_H

#include "ensembles/presets.h"
#include "src/job/destination.h"
#include "src/train/update/update.h"

/* Set the first three fields, which are borrowed, and zero the rest. */
typedef struct {
    const covey_table *table;
    const covey_options *options;
    destination *files;

    const table_helpers *helpers; /* may be set too */

    model_update update; /* with --update, `options` become its own */
    covey_table *validation;
    file table_scratch, hold_out_scratch, label_scratch, feature_scratch;
    read_options reading; /* for both tables */
} training_input;

/* Checks the options, and claims the files that the job will write. */
covey_status training_input_claim(training_input *input, covey_error *error);

/* Prepares the table, unless it was imported, and fills `data`. `*members` gets those of the
 * options or of the preset, and lives in data->memory. */
covey_status training_input_prepare(training_input *input, training_data *data, preset *members,
                                    covey_error *error);

bool stacking_is_wanted(const covey_options *options);

/* Removes the scratch files. */
void training_input_release(training_input *input);

#endif
