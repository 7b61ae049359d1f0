#!/usr/bin/env bash
# Trains an ensemble on all the tasks of a Slurm job. Arguments are those of `covey train`:
#
#     sbatch --nodes=4 --cpus-per-task=32 train.sbatch table.csv --target label -o model.h5
#
#SBATCH --job-name=covey-train
#SBATCH --output=%x-%j.log
set -u

# When a rank is frozen, Covey writes the model and then aborts the step, which srun reports as a
# failure. So rank 0, which shares this node, leaves the real outcome in a file.
outcome=$(mktemp) || exit
trap 'rm -f "$outcome"' EXIT

# Slurm 22.05 to 23.02 do not hand --cpus-per-task from sbatch to srun.
srun --mpi="${COVEY_SLURM_MPI:-pmi2}" ${SLURM_CPUS_PER_TASK:+--cpus-per-task="$SLURM_CPUS_PER_TASK"} \
    "${COVEY:-covey}" train --status-file "$outcome" "$@"
status=$?
[[ ! -s $outcome ]] || status=$(<"$outcome")
exit "$status"
