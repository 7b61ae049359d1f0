/* Time that threads spent waiting for files, or for a core. */
#include "src/telemetry/analysis/sample.h"
#include "src/telemetry/analysis/thresholds.h"
#include "src/telemetry/analysis/wording.h"

#include <string.h>

static bool waited_for_files(const study *self, size_t rank)
{
    const rank_study *one = &self->ranks[rank];
    double alone = self->phases[PHASE_READ].root_seconds + self->phases[PHASE_WRITE].root_seconds;
    return one->io_seconds + (rank == 0 ? alone : 0) > IO_SHARE / 2 * one->shared_seconds;
}

/* While the root reads or writes alone every rank waits, unless tasks run meanwhile. */
static double root_alone(const study *self, job_phase which)
{
    const phase_study *phase = &self->phases[which];
    return fmax(0, phase->root_seconds - (phase->end - phase->start));
}

void find_io_wait(study *self)
{
    double in_tasks = 0;
    for (size_t rank = 0; rank < self->run->rank_count; rank++)
        if (self->ranks[rank].blamed.kind == BLAME_NONE)
            in_tasks += self->ranks[rank].io_seconds / self->threads;
    double reading = root_alone(self, PHASE_READ), writing = root_alone(self, PHASE_WRITE);
    double cost = within_job(self, in_tasks + reading + writing);
    if (cost < fmax(LEAST_JOB_COST, IO_SHARE * self->run->seconds))
        return;
    finding *made = add_finding_where(self, FINDING_IO_WAIT, waited_for_files);
    if (!made)
        return;
    const char *mostly = "tasks waited for their files; try a faster file system, or more --memory";
    if (self->is_program)
        mostly =
            "ranks were in MPI-IO or waited for a disk; try a faster file system, or fewer and "
            "larger writes";
    else if (reading > fmax(in_tasks, writing))
        mostly = "rank 0 read the input; try a faster file system, or covey import for a CSV file";
    else if (writing > in_tasks)
        mostly = strcmp(self->run->job, "predict") == 0
                     ? "rank 0 wrote the output; try a faster file system, or HDF5 in place of CSV"
                     : "rank 0 wrote the output; try a faster file system";
    made->cost_seconds = cost;
    made->text = WORDS(self, "reading and writing cost %s, %.0f%% of the job, mostly while %s",
                       words_for_cost(self, cost), 100 * cost / self->run->seconds, mostly);
}

/* Where waits were not measured, they follow from the number of threads on a core. */
static double queued_within(const study *self, size_t rank, double seconds, double measured)
{
    if (self->ranks[rank].knows_queueing)
        return measured;
    return seconds * (1 - 1 / fmax(self->run->ranks[rank].threads_per_core, 1));
}

static bool is_crowded(const study *self, size_t rank)
{
    return self->ranks[rank].crowded;
}

void find_oversubscription(study *self)
{
    double recorded = 0, unrecorded = 0, busy = 0, threads = 0, threads_per_core = 0;
    for (size_t rank = 0; rank < self->run->rank_count; rank++) {
        if (!is_crowded(self, rank))
            continue;
        const rank_study *one = &self->ranks[rank];
        recorded += queued_within(self, rank, one->shared_seconds, one->queued_seconds);
        unrecorded += queued_within(self, rank, one->unrecorded_seconds, one->unrecorded_queued);
        busy += one->shared_seconds + one->unrecorded_seconds;
        threads += threads_of(self, rank);
        threads_per_core = fmax(threads_per_core, amount(self->run->ranks[rank].threads_per_core));
    }
    double queued = recorded + unrecorded;
    if (queued <= QUEUED_SHARE * busy || recorded < LEAST_LOSS * threads)
        return;
    finding *made = add_finding_where(self, FINDING_OVERSUBSCRIBED, is_crowded);
    if (!made)
        return;

    /* A pool shares the loss out among all threads, and rounds wait for the crowded ones. */
    double pooled = recorded * self->pooled_share;
    made->cost_seconds = within_job(self, pooled / self->threads + (queued - pooled) / threads);
    const char *reason = "other processes used the same cores, so try --exclusive or fewer ranks";
    if (threads_per_core > 1.01)
        reason = WORDS(self,
                       "the job ran up to %s threads on a core, so use fewer ranks%s, "
                       "or raise --cpus-per-task",
                       words_for_number(self, threads_per_core),
                       self->is_program ? "" : " or --threads");
    made->text = WORDS(self, "%s waited for a core %.0f%% of the time, which cost %s; %s",
                       made->rank_count == self->run->rank_count
                           ? "the job's threads"
                           : words_for_ranks(self, made->ranks, made->rank_count),
                       100 * queued / busy, words_for_cost(self, made->cost_seconds), reason);
}
