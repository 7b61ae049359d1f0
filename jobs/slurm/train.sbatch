#!/usr/bin/env bash
# Trains an ensemble on all the tasks of a Slurm job. Arguments are those of `covey train`:
#
#     sbatch --nodes=4 --cpus-per-task=32 train.sbatch table.csv --target label -o model.h5
#
# Shortly before its time limit the job stops and requeues itself, and its next run resumes.
#
#SBATCH --job-name=covey-train
#SBATCH --output=%x-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=TERM@30
set -u
stopped_early=75

# In an array, the SLURM_JOB_ID of the last task names all of them.
this_job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}

model_in() {
    local model=
    while (($# > 0)); do
        case $1 in
        -o | --output) model=${2:-} ;;
        --output=*) model=${1#*=} ;;
        -o*) model=${1#-o} ;;
        esac
        shift
    done
    [[ -z $model ]] || realpath --canonicalize-missing -- "$model"
}

journal_size() {
    stat --format=%s -- "$model.journal" 2>/dev/null || echo 0
}

# Counts this job's runs in a row that finished no task, in a file that outlasts a requeue.
count_idle_runs() {
    local job='' count=0
    [[ ! -e $tally ]] || read -r job count <"$tally"
    [[ $job == "$this_job" ]] || count=0
    count=$(($(journal_size) == size_before ? count + 1 : 0))
    echo "$this_job $count" >"$tally" && echo "$count"
}

requeue_if_worthwhile() {
    local idle_runs
    # scancel stops Covey with the same signal, and a requeue would bring that job back to life.
    [[ $(squeue --noheader --jobs="$this_job" --format=%T | sort -u) == RUNNING ]] || return
    idle_runs=$(count_idle_runs) || return
    if ((idle_runs > ${COVEY_IDLE_REQUEUES:-2})); then
        echo "covey: not requeued, since no task finished in the last $idle_runs run(s)." \
            "Submit the job again with a longer --time." >&2
        return 1
    fi
    echo "covey: requeueing job $this_job, which will resume" >&2
    scontrol requeue "$this_job"
}

model=$(model_in "$@")
tally=$model.requeues
size_before=$(journal_size)

# When a rank is frozen, Covey writes the model and then aborts the step, which srun reports as a
# failure. So rank 0, which shares this node, leaves the real outcome in a file.
outcome=$(mktemp) || exit
trap 'rm -f "$outcome"' EXIT

# Training can do without a rank that dies, but ScaLAPACK would wait for it until the time limit.
[[ $* != *solver=cholesky* ]] || export SLURM_KILL_BAD_EXIT=1

# In Slurm 22.05, PMIx's default barrier holds nobody in a small job, which can crash Open MPI.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}

# Left to itself, srun would use only the first component of a heterogeneous job, and in Slurm
# 22.05 to 23.02 it would not know --cpus-per-task.
step=()
for ((group = 0; group < ${SLURM_HET_SIZE:-1}; group++)); do
    cpus=SLURM_CPUS_PER_TASK${SLURM_HET_SIZE:+_HET_GROUP_$group}
    step+=(: --mpi="${COVEY_SLURM_MPI:-pmi2}" ${!cpus:+--cpus-per-task="${!cpus}"}
        ${SLURM_HET_SIZE:+env SLURM_CPUS_PER_TASK="${!cpus:-}"}
        "${COVEY:-covey}" train --status-file "$outcome" "$@")
done
srun "${step[@]:1}"
status=$?
[[ ! -s $outcome ]] || status=$(<"$outcome")

if [[ -n $model ]] && ! { ((status == stopped_early)) && requeue_if_worthwhile; }; then
    rm -f -- "$tally"
fi
exit "$status"
