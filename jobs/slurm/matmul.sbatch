#!/usr/bin/env bash
# Multiplies two matrices on all the tasks of a Slurm job. Arguments are those of `covey matmul`:
#
#     sbatch --nodes=4 --cpus-per-task=32 matmul.sbatch A.h5:/A B.h5:/B -o C.h5:/C
#
#SBATCH --job-name=covey-matmul
#SBATCH --output=%x-%j.log
set -u

# When a rank is frozen, Covey writes its output and then aborts the step, which srun reports as a
# failure. So rank 0, which shares this node, leaves the real outcome in a file.
outcome=$(mktemp) || exit
trap 'rm -f "$outcome"' EXIT

# Slurm 22.05 to 23.02 do not hand --cpus-per-task from sbatch to srun.
srun --mpi="${COVEY_SLURM_MPI:-pmi2}" ${SLURM_CPUS_PER_TASK:+--cpus-per-task="$SLURM_CPUS_PER_TASK"} \
    "${COVEY:-covey}" matmul --status-file "$outcome" "$@"
status=$?
[[ ! -s $outcome ]] || status=$(<"$outcome")
exit "$status"
