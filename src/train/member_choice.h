/* The members that a job starts with: the preset's or the options', and those of its quantiles. */
#ifndef COVEY_TRAIN_MEMBER_CHOICE_H
#define COVEY_TRAIN_MEMBER_CHOICE_H

#include "ensembles/presets.h"
#include "src/job/options.h"
#include "src/train/training_data.h"

/* `data` has its design. The members live in data->memory. */
covey_status member_choice_make(const covey_options *options, training_data *data, preset *members,
                                covey_error *error);

#endif
