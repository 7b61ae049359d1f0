/* The scratch files of a job that was killed, and how the next job on its output finds them. */
#ifndef COVEY_JOB_LEFTOVERS_H
#define COVEY_JOB_LEFTOVERS_H

#include "src/base/arena.h"
#include "src/base/files.h"

/* A pattern could match a user's files, so every ending that jobs use is listed. */
#define SCRATCH_ENDINGS                                                                \
    ".table.scratch", ".hold-out.scratch", ".labels.scratch", ".features.scratch",     \
        ".results.scratch", ".rows.scratch", ".a.scratch", ".b.scratch", ".c.scratch", \
        ".probe.scratch"
#define SIGNPOST_ENDING ".scratch-link"

/* The path of each scratch file that a job may have under `stem`. NULL past the last, or if
 * `memory` fails. */
const char *leftovers_scratch_path(const char *stem, size_t index, arena *memory);

/* Removes those of earlier jobs on the claimed `output`, beside it or in a scratch folder. */
void leftovers_reclaim(const output_file *output, arena *memory);

/* Leaves a link beside the claimed `output` that leads to `anchor`, the job's stem in a scratch
 * folder. Returns its path, for the job to remove; NULL where links can't be made. */
const char *leftovers_signpost(const output_file *output, const file *anchor, arena *memory);

#endif
