/* The content of covey_options. Each field is the option of its name, and zero when not given. */
#ifndef COVEY_WORKFLOW_OPTIONS_H
#define COVEY_WORKFLOW_OPTIONS_H

#include "src/table/source.h"

struct covey_options {
    arena memory;
    read_options reading;
    const char *output, *scratch, *trace;
    bool no_trace, raw_text;
    uint64_t threads;

    const char *target, *task, *weight, *group, *valid, *preset;
    text_list members;
    uint64_t folds, shard_rows, seed;
};

/* These take NULL for the defaults. */
const covey_options *options_or_defaults(const covey_options *options);
const read_options *options_reading(const covey_options *options);

#endif
