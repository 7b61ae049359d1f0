/* What all distributed jobs share: the root leads, the others serve, and everyone learns the
 * outcome. The root then has a summary, and writes the trace. */
#ifndef COVEY_JOB_JOB_H
#define COVEY_JOB_JOB_H

#include "src/job/destination.h"
#include "src/runtime/coordinator.h"

typedef struct {
    const covey_options *options; /* never NULL */
    const listener *audience;
    coordinator root;
    destination files; /* for the job to claim */
    json_t *summary;   /* the job's own keys; see lead_report() */
    size_t decoded_blocks, recomputed_blocks;
    bool caches_shards; /* the summary then gets the caches' counts */
} job_lead;

typedef struct {
    const char *name; /* such as "train" */
    const job_stage *stages;

    /* The root's part. It ends when the output is written. */
    covey_status (*lead)(job_lead *job, void *user, covey_error *error);
    void *user;
} job_plan;

/* Collective. When it returns, no stage is in force. */
covey_status job_run(covey_context *context, const job_plan *plan, const covey_options *options,
                     covey_error *error);

/* Adds the keys of `object`, which it takes and which may be NULL, to the summary. */
covey_status lead_report(job_lead *job, json_t *object, covey_error *error);

static inline double lead_now(const job_lead *job)
{
    return context_now(job->root.context);
}

#endif
