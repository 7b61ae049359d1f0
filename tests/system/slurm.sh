#!/usr/bin/env bash
# The job scripts, submitted to a real Slurm of four nodes.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

enter_slurm

# enqueue SCRIPT ARGUMENT...: prints the job's number. Its output goes to job.log.
enqueue() {
    rm -f job.log
    sbatch --parsable --nodes=4 --cpus-per-task=2 --output=job.log \
        "$COVEY_SOURCE/jobs/slurm/$1.sbatch" "${@:2}"
}

# Waits for a job and has its status. `sbatch --wait` would poll only every few seconds.
await_end() {
    local record deadline=$((SECONDS + 120))
    until record=$(scontrol show job "$1") && [[ $record =~ JobState=(COMPLETED|FAILED) ]]; do
        ((SECONDS < deadline)) || fail "The job did not end: $record $(cat job.log)"
        sleep 0.1
    done
    cat job.log >&2
    [[ $record =~ \ ExitCode=([0-9]+):0 ]] || fail "The job was killed: $record"
    return "${BASH_REMATCH[1]}"
}

submit() {
    local job
    job=$(enqueue "$@")
    await_end "$job"
}

is_in_state() {
    [[ $(squeue --noheader --states=all --jobs="$1" --format=%T) == "$2" ]]
}

has_started_training() {
    [[ -e job.log && $(grep -c '^covey: training .* ranks' job.log) == "$1" ]]
}

# Sends what Slurm sends near the time limit, and spares the job the two minutes before its next run.
warn_and_restart() {
    scancel --signal=TERM "$1"
    await is_in_state "$1" PENDING
    sleep 1 # Slurm refuses to launch a job in the second in which it revoked its credential
    scontrol update JobId="$1" StartTime=now
}

test_four_nodes_give_the_bytes_of_one_process() {
    make_tables multiclass
    covey train train.csv --target y -o alone.h5 "${small_ensemble[@]}"
    covey predict alone.h5 test.csv -o alone.csv
    submit train train.csv --target y -o spread.h5 "${small_ensemble[@]}" --json
    sed -n '/^{/,$p' job.log >summary.json
    expect_json summary.json '[.tasks[].rank] | unique | length > 1'
    submit predict spread.h5 test.csv -o spread.csv
    cmp alone.csv spread.csv
}

test_the_manuals_join_with_sacct() {
    local job
    make_tables binary
    job=$(enqueue train train.csv --target y -o model.h5 --member tree)
    await_end "$job"
    covey report model.trace.h5 --database runs.db
    manual_example report.md 'Joining with sacct' | sed 's/^sacct/& --completion/' >join.sh
    bash -e join.sh >joined
    expect_text joined "^$job\|COMPLETED\|node\[1-4\]\|[0-9:]+\|."
}

test_a_job_ends_with_the_status_of_the_command() {
    make_tables binary
    expect_refusal 2 'absent' submit train train.csv --target absent -o model.h5
}

# The stand-in ends as Covey does when it gives up on a frozen rank.
test_a_step_aborted_after_its_work_counts_as_done() {
    cat >aborting <<'SCRIPT'
#!/bin/sh
[ "$SLURM_PROCID" != 0 ] || echo 0 >"$3"
kill -KILL $$
SCRIPT
    chmod +x aborting
    COVEY=$PWD/aborting submit train
    COVEY=$PWD/aborting submit predict
    COVEY=false expect_status 1 submit train
}

test_a_product_with_a_frozen_rank_succeeds() {
    make_factors 2400 2400 2400
    cat >noting <<SCRIPT
#!/bin/sh
echo \$\$ >"pid.\$SLURM_PROCID"
exec "$COVEY" "\$@"
SCRIPT
    chmod +x noting
    COVEY=$PWD/noting submit matmul A.h5:/A B.h5:/B -o C.h5:/C --code polynomial &
    await has_opened_factors pid.3
    freeze pid.3
    wait $!
    expect_product
    expect_text job.log 'rank 3 on node4 does not answer'
    expect_text job.log ' 0 recomputed'
}

has_journalled() {
    [[ -n $(find . -name model.h5.journal -size +1) ]]
}

test_training_requeues_itself_and_resumes() {
    local job arguments=(train.csv --target y --member 'gbt:trees=200,patience=0,count=6')
    make_tables multiclass
    covey train "${arguments[@]}" -o alone.h5
    job=$(COVEY_IDLE_REQUEUES=0 enqueue train "${arguments[@]}" --output=model.h5 --json)
    await has_journalled
    warn_and_restart "$job"
    await_end "$job"
    expect_text job.log 'stopped on request'
    sed -n '/^{/,$p' job.log >summary.json
    expect_json summary.json 'any(.tasks[]; .resumed) and any(.tasks[]; .resumed | not)'
    cmp alone.h5 model.h5
    [[ $(echo model.*) == 'model.h5 model.trace.h5' ]]
}

endless=(train train.csv --target y -o model.h5 --member 'mlp:epochs=100000,patience=0')

test_requeues_without_progress_are_bounded() {
    local job
    make_tables binary
    job=$(COVEY_IDLE_REQUEUES=1 enqueue "${endless[@]}")
    await has_started_training 1
    warn_and_restart "$job"
    await has_started_training 2
    scancel --signal=TERM "$job"
    expect_status 75 await_end "$job"
    expect_text job.log 'not requeued, since no task finished in the last 2 run'
    [[ -z $(find . -name 'model.*' ! -name '*.live') ]]
}

test_a_cancelled_job_stays_cancelled() {
    local job
    make_tables binary
    job=$(enqueue "${endless[@]}")
    await has_started_training 1
    scancel "$job"
    await is_in_state "$job" CANCELLED
    [[ $(<job.log) != *requeueing* && -z $(find . -name 'model.*' ! -name '*.live') ]]
}

test_ranks_that_were_not_joined_refuse_to_run() {
    make_tables binary
    expect_refusal 2 'mpi=pmi2' limited srun --mpi=none --nodes=4 \
        "$COVEY" train train.csv --target y -o model.h5
    [[ ! -e model.h5 ]]
}

run_tests
