#!/usr/bin/env bash
# Predicts a table on all the tasks of a Slurm job. Arguments are those of `covey predict`:
#
#     sbatch --nodes=4 --cpus-per-task=32 predict.sbatch model.h5 table.csv -o predictions.csv
#
#SBATCH --job-name=covey-predict
#SBATCH --output=%x-%j.log
set -u

# From here to the line of dashes, the three scripts are the same.
stopped_early=75 killed=137

# In an array, the SLURM_JOB_ID of the last task names all of them.
this_job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}

# In Slurm 22.05, PMIx's default barrier holds nobody in a small job, which can crash Open MPI.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}

note_files() {
    output='' status_file=''
    while (($# > 0)); do
        case $1 in
        -o | --output) output=${2:-} ;;
        --output=*) output=${1#*=} ;;
        -o*) output=${1#-o} ;;
        --status-file) status_file=${2:-} ;;
        --status-file=*) status_file=${1#*=} ;;
        esac
        shift
    done
    output=${output%%:/*}
}

# scancel stops Covey with the signal of the time limit, and that job must not come back to life.
is_wanted() {
    [[ $(squeue --noheader --jobs="$this_job" --format=%T | sort -u) == RUNNING ]]
}

# place_component SUFFIX: sets `place` to srun's options for the good nodes of the component whose
# variables end so. Fails if it has none.
place_component() {
    local list=SLURM_JOB_NODELIST$1 shares=SLURM_TASKS_PER_NODE$1 total=SLURM_NTASKS$1
    local nodes good=() tasks=0 next=0 share times
    mapfile -t nodes < <(scontrol show hostnames "${!list}")
    for share in $(tr , ' ' <<<"${!shares}"); do # such as 2(x3),1
        [[ $share =~ x([0-9]+) ]] && times=${BASH_REMATCH[1]} || times=1
        for (( ; times > 0; times--, next++)); do
            [[ "$bad_nodes " != *" ${nodes[next]} "* ]] || continue
            good+=("${nodes[next]}")
            tasks=$((tasks + ${share%%[!0-9]*}))
        done
    done
    [[ -n ${!total:-} ]] || tasks=${#good[@]} # as srun does when the job names no number
    place=(--nodes="${#good[@]}" --ntasks="$tasks" --nodelist="$(IFS=, && echo "${good[*]}")")
    ((${#good[@]} > 0))
}

# plan_step ARGUMENT...: sets `step` to srun's arguments, and fails if no good node is left.
# Left to itself, srun would use only the first component of a heterogeneous job, and in Slurm 22.05
# to 23.02 it would not know --cpus-per-task. The step before may never free its CPUs.
plan_step() {
    local group suffix cpus place=()
    step=()
    for ((group = 0; group < ${SLURM_HET_SIZE:-1}; group++)); do
        suffix=${SLURM_HET_SIZE:+_HET_GROUP_$group}
        cpus=SLURM_CPUS_PER_TASK$suffix
        [[ -z $bad_nodes ]] || place_component "$suffix" || continue
        step+=(: --mpi="${COVEY_SLURM_MPI:-pmi2}" ${!cpus:+--cpus-per-task="${!cpus}"} "${place[@]}"
            ${restarts:+--overlap} ${SLURM_HET_SIZE:+--het-group="$group"}
            ${SLURM_HET_SIZE:+env SLURM_CPUS_PER_TASK="${!cpus:-}"}
            "${COVEY:-covey}" "$1" --status-file "$outcome" ${take_over:+--take-over} "${@:2}")
    done
    ((${#step[@]} > 0))
}

# Sets `status`, and `lost_rank` and `lost_node` if the loss of a rank ended the step. Covey then
# aborts it, but srun waits for every node. With a frozen worker it aborts a step that has succeeded.
run_step() {
    local srun waits
    touch -- "$outcome"
    : >"$outcome.lost"
    srun "${step[@]:1}" <&0 &
    srun=$!
    for ((waits = 0; waits < 20; )); do
        kill -0 "$srun" 2>/dev/null || break
        sleep 0.1
        [[ -z $(<"$outcome.lost") ]] || ((++waits != 10)) || kill -TERM "$srun" 2>/dev/null
    done
    ((waits < 20)) || kill -KILL "$srun"
    wait "$srun" 2>/dev/null
    status=$?
    [[ -z $(<"$outcome") ]] || status=$(<"$outcome")
    read -r _ lost_rank lost_node <"$outcome.lost"
}

# With PMIx, Slurm kills the step as soon as a rank dies, before any other can say which.
may_restart() {
    [[ $status == "$killed" || ($status == "$stopped_early" && -n $lost_rank) ]] || return
    [[ -n $output && $output != - ]] || return # rows that were printed would come twice
    ((${restarts:-0} < ${COVEY_RESTARTS:-2})) && is_wanted
}

# run_covey COMMAND ARGUMENT...: sets `status` and `lost_rank`.
run_covey() {
    local bad_nodes='' restarts='' take_over='' outcome step lost_node
    while :; do
        outcome=${status_file:-$outcomes/${restarts:-0}} # an earlier step may wake, and write to its own
        if ! plan_step "$@"; then
            bad_nodes=
            plan_step "$@"
        fi
        [[ -z $restarts ]] ||
            echo "covey: restarting on ${bad_nodes:+the nodes other than}${bad_nodes:-all nodes}" >&2
        run_step
        may_restart || break
        ((++restarts))
        bad_nodes+=${lost_node:+ $lost_node}
        [[ $lost_rank != 0 ]] || take_over=yes
    done
}

# Any rank may have to report the outcome, and all of them see the output's folder.
note_files "$@"
outcomes=$(mktemp -d "$(dirname -- "$output")/.covey-XXXXXX" 2>/dev/null || mktemp -d) || exit
trap 'rm -rf -- "$outcomes"' EXIT
# --------------------------------------------------------------------------------------------------

run_covey predict "$@"
exit "$status"
