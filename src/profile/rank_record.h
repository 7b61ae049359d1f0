/* Keeps one rank's live log, from its board. */
#ifndef COVEY_PROFILE_RANK_RECORD_H
#define COVEY_PROFILE_RANK_RECORD_H

#include "src/profile/slicer.h"
#include "src/telemetry/recorder.h"

/* It starts zeroed, and must not move. */
typedef struct {
    slicer slices;
    recorder names; /* only for its description of the run */
    log_writer *log;
    const char *path;
    uint64_t cores_id;
    int64_t position, polling; /* as on the board */
    double stay, longest_stay; /* seconds at that position, and at any earlier one */
    double computed_before_polls;
    double described_at;
    int64_t described_position;
} rank_record;

/* For a board whose rank runs. `target` is the trace, which need not exist, and `folder` that of
 * its logs. */
covey_status rank_record_begin(rank_record *self, const board *shared, const char *target,
                               const char *folder, covey_error *error);

/* Logs what the slicer has made. */
covey_status rank_record_update(rank_record *self, covey_error *error);

/* Logs the rest, and waits until that is in the file. */
covey_status rank_record_finish(rank_record *self, covey_error *error);

void rank_record_release(rank_record *self);

#endif
