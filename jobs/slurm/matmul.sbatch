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

# The codes can do without a rank that dies, but ScaLAPACK would wait for it until the time limit.
[[ $* != *--code[\ =]scalapack* ]] || export SLURM_KILL_BAD_EXIT=1

# In Slurm 22.05, PMIx's default barrier holds nobody in a small job, which can crash Open MPI.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}

# Left to itself, srun would use only the first component of a heterogeneous job, and in Slurm
# 22.05 to 23.02 it would not know --cpus-per-task.
step=()
for ((group = 0; group < ${SLURM_HET_SIZE:-1}; group++)); do
    cpus=SLURM_CPUS_PER_TASK${SLURM_HET_SIZE:+_HET_GROUP_$group}
    step+=(: --mpi="${COVEY_SLURM_MPI:-pmi2}" ${!cpus:+--cpus-per-task="${!cpus}"}
        ${SLURM_HET_SIZE:+env SLURM_CPUS_PER_TASK="${!cpus:-}"}
        "${COVEY:-covey}" matmul --status-file "$outcome" "$@")
done
srun "${step[@]:1}"
status=$?
[[ ! -s $outcome ]] || status=$(<"$outcome")
exit "$status"
