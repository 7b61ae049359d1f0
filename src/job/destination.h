/* Where a job writes: its output, its trace, its metrics and its scratch files. All are claimed
 * before the work starts, so that a path that can't be written costs no time. */
#ifndef COVEY_JOB_DESTINATION_H
#define COVEY_JOB_DESTINATION_H

#include "src/base/files.h"
#include "src/base/inputs.h"
#include "src/job/file_kind.h"
#include "src/job/options.h"
#include "src/runtime/context.h"
#include "src/telemetry/live/watch.h"
#include "src/telemetry/recorder.h"

/* A zeroed destination has nothing claimed. */
typedef struct {
    covey_context *context; /* is told the paths, for covey_context_abandon(); may be NULL */
    recorder *record;       /* starts its live log when the trace is claimed; may be NULL */
    watch *eye; /* publishes to `metrics` once that is claimed; may be NULL, and needs `record` */

    /* For the job to set, the first two before the claim. */
    file_kind kind;        /* of the output, which replaces no other */
    input_set inputs;      /* none may be written to, and nothing is more readable than they are */
    const file *mapped[2]; /* inputs that ranks read until the end; borrowed, and may be NULL */

    output_file output, oof, trace,
        metrics;         /* `target` is NULL in one that the options don't ask for */
    file scratch_anchor; /* reserves a name for scratch files that aren't beside the output */
    const char *scratch_stem;
    const char *signpost; /* leads from the output to the anchor; may be NULL */
    arena memory;
} destination;

/* What a killed job on the same output left is removed. */
covey_status destination_claim(destination *claimed, const covey_options *options, bool traced,
                               covey_error *error);

/* The trace and the metrics alone, for a job with no output and no scratch files. */
covey_status destination_claim_trace(destination *claimed, const covey_options *options,
                                     covey_error *error);

/* A scratch file that every rank can open. `ending` tells a job's scratch files apart, and
 * must be listed in resume/leftovers.h. */
covey_status destination_scratch(const destination *claimed, const char *ending, file *scratch,
                                 covey_error *error);

/* Fails if a mapped input has changed. */
covey_status destination_check_mapped(const destination *claimed, covey_error *error);

/* Puts the output and the file of --oof in place, where there are any, unless the inputs prove not
 * to have been at rest. */
covey_status destination_commit(destination *claimed, covey_error *error);

void destination_release(destination *claimed);

#endif
