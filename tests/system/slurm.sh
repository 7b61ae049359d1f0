#!/usr/bin/env bash
# The job scripts, submitted to a real Slurm of four nodes.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/python.sh
source "$COVEY_SOURCE/tests/support/python.sh"

enter_slurm
side_by_side=3

# enqueue SCRIPT ARGUMENT...: prints the job's number. Its output goes to job.log. To parse stdout,
# set `printed` to a file for that alone, since MPI and srun may write to stderr at any moment.
# The scripts must choose their barrier themselves.
enqueue() {
    rm -f job.log
    env --unset=SLURM_PMIX_FENCE sbatch --parsable --nodes=4 --cpus-per-task=2 \
        --output="${printed:-job.log}" ${printed:+--error=job.log} \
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
    printed=summary.json submit train train.csv --target y -o spread.h5 "${small_ensemble[@]}" --json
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

# Writes a stand-in for the command that leaves each rank's process id in pid.RANK.
make_noting() {
    cat >noting <<SCRIPT
#!/bin/sh
echo \$\$ >"pid.\$SLURM_PROCID"
exec "$COVEY" "\$@"
SCRIPT
    chmod +x noting
}

test_a_product_with_a_frozen_rank_succeeds() {
    make_factors 2400 2400 2400
    make_noting
    COVEY=$PWD/noting submit matmul A.h5:/A B.h5:/B -o C.h5:/C --code polynomial &
    await has_opened_factors pid.3
    freeze pid.3
    wait $!
    expect_product
    expect_text job.log 'rank 3 on node4 does not answer'
    expect_text job.log ' 0 recomputed'
}

test_boosting_with_a_frozen_rank_gives_the_bytes_of_one_process() {
    make_table multiclass 160000 1 >table.csv
    local job=(train table.csv --target y --shard-rows 20000
        --member 'gbt:span=all,trees=200,leaves=24,patience=0')
    covey "${job[@]}" -o alone.h5
    make_noting
    COVEY=$PWD/noting submit "${job[@]}" -o spread.h5 &
    await is_computing pid.3
    freeze pid.3
    wait $!
    cmp alone.h5 spread.h5
    expect_text job.log 'rank 3 on node4 does not answer'
}

test_a_killed_worker_ends_a_scalapack_product() {
    local job
    make_factors 2400 2400 2400
    make_noting
    job=$(COVEY=$PWD/noting COVEY_RESTARTS=0 enqueue matmul A.h5:/A B.h5:/B -o C.h5:/C --code scalapack)
    await has_opened_factors pid.3
    kill -KILL "$(<pid.3)"
    await is_in_state "$job" FAILED
}

has_journalled() {
    [[ -n $(find . -name model.h5.journal -size +1) ]]
}

resumable=(train.csv --target y --member 'gbt:trees=200,patience=0,count=3')

test_training_requeues_itself_and_resumes() {
    local job printed=summary.json
    make_tables multiclass
    covey train "${resumable[@]}" -o alone.h5
    job=$(COVEY_IDLE_REQUEUES=0 enqueue train "${resumable[@]}" --output=model.h5 --json)
    await has_journalled
    warn_and_restart "$job"
    await_end "$job"
    expect_text job.log 'stopped on request'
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
    ! uses_open_mpi || not_run "Open MPI refuses by itself"
    make_tables binary
    expect_refusal 2 'mpi=pmi2' limited srun --mpi=none --nodes=4 \
        "$COVEY" train train.csv --target y -o model.h5
    [[ ! -e model.h5 ]]
}

# Slurm starts no job on a node that has not finished with an earlier one.
thaw() {
    [[ -z ${frozen:-} ]] || kill -CONT "${frozen[@]}" || true
    unset frozen
}

# lose_rank_0 COMMAND...: runs the command in the middle of a job, which must deliver all the same.
lose_rank_0() {
    local job printed=summary.json
    make_tables multiclass
    make_noting
    covey train "${resumable[@]}" -o alone.h5
    job=$(COVEY=$PWD/noting COVEY_PATIENCE=3 enqueue train "${resumable[@]}" -o model.h5 --json)
    await has_journalled
    "$@"
    await test -s summary.json
    thaw
    await_end "$job"
    cmp alone.h5 model.h5
    [[ $(scontrol show job "$job") == *Restarts=0* ]]
    [[ $(echo model.*) == 'model.h5 model.trace.h5' && -z $(find . -name '*covey-*') ]]
    expect_json summary.json 'any(.tasks[]; .resumed)'
}

expect_restart_without() {
    [[ $(grep -c "^covey: rank .*so the job ends" job.log) == 1 ]] || fail "$(<job.log)"
    expect_text job.log "^covey: rank $1 on $2 has ${3:-not answered}"
    expect_text job.log "^covey: restarting on the nodes other than $2$"
}

# With its slurmstepd stopped too, nothing can kill rank 0, which keeps its locks and its CPUs.
freeze_first_node() {
    local root
    root=$(<pid.0)
    frozen=("$root" "$(($(ps -o ppid= -p "$root")))")
    trap thaw EXIT
    kill -STOP "${frozen[@]}"
}

test_a_job_goes_on_without_the_node_of_a_frozen_rank_0() {
    lose_rank_0 freeze_first_node
    expect_restart_without 0 node1
    expect_json summary.json '.ranks == 3'
}

kill_rank_0() {
    kill -KILL "$(<pid.0)"
}

test_a_job_goes_on_after_the_death_of_rank_0() {
    lose_rank_0 kill_rank_0
    if uses_open_mpi; then # whose plugin in Slurm is quicker
        expect_text job.log '^covey: restarting'
    else
        expect_restart_without 0 node1 died
    fi
}

# make_failing CONDITION ACTION: a stand-in that does so before it becomes the command.
make_failing() {
    printf '#!/bin/sh\nif %s; then %s; fi\nexec "%s" "$@"\n' "$1" "$2" "$COVEY" >failing
    chmod +x failing
    export COVEY_PATIENCE=3
}

# shellcheck disable=SC2016 # for the rank's shell
test_predicting_goes_on_without_a_node_that_freezes_as_it_starts() {
    make_tables binary
    covey train train.csv --target y -o model.h5 --member tree
    covey predict model.h5 test.csv -o alone.csv
    make_failing '[ $SLURM_STEP_ID.$SLURM_PROCID = 0.4 ]' 'kill -STOP $$'
    await_end "$(COVEY=$PWD/failing sbatch --parsable --ntasks=7 --output=job.log \
        "$COVEY_SOURCE/jobs/slurm/predict.sbatch" model.h5 test.csv -o spread.csv --json)"
    expect_restart_without 4 node3
    expect_text job.log '"ranks": 5'
    cmp alone.csv spread.csv
}

# shellcheck disable=SC2016
test_a_heterogeneous_product_goes_on_without_a_component_and_a_node() {
    ! uses_open_mpi || not_run "srun may not end: see docs/troubleshooting.md"
    make_factors 60 50 40
    make_failing '[ $SLURM_PROCID = 0 ] && [ $SLURM_STEP_ID -lt 2 ]' 'exit 1'
    await_end "$(COVEY=$PWD/failing enqueue_in_components \
        "$COVEY_SOURCE/jobs/slurm/matmul.sbatch" A.h5:/A B.h5:/B -o C.h5:/C --json)"
    expect_text job.log 'restarting on the nodes other than node. node.$'
    expect_text job.log '"ranks": 2'
    expect_product
}

# shellcheck disable=SC2016
test_restarts_are_bounded_and_may_use_the_only_node() {
    make_failing '[ $SLURM_PROCID = 1 ]' 'kill -STOP $$'
    expect_status 75 await_end "$(COVEY=$PWD/failing COVEY_RESTARTS=1 sbatch --parsable --nodes=1 \
        --ntasks=2 --output=job.log "$COVEY_SOURCE/jobs/slurm/predict.sbatch" a.h5 b.csv -o c.csv)"
    [[ $(grep -c 'rank 1 on node. has not' job.log) == 2 ]]
    [[ $(grep -c 'restarting on all nodes' job.log) == 1 ]]
}

test_the_scripts_share_their_steps() {
    local script
    for script in "$COVEY_SOURCE"/jobs/slurm/*.sbatch; do
        sed -n '/^# From here/,/^# ---/p' "$script" >steps
        expect_text steps '^run_covey'
        cksum steps >>sums
    done
    [[ $(sort -u sums | wc -l) == 1 ]]
}

# Rank 0 polls for a second at a point of MPI_Init where a message would crash it.
test_no_rank_gets_ahead_of_one_that_starts_slowly() {
    uses_open_mpi || not_run "only Open MPI relies on Slurm's barrier"
    $CC -shared -fPIC -D_GNU_SOURCE -o linger.so -x c - -ldl <<'SOURCE'
#include <dlfcn.h>
#include <unistd.h>
int opal_progress(void);
int mca_pml_base_bsend_init(int threads)
{
    for (int naps = 0; naps < 1000; naps++, usleep(1000))
        opal_progress();
    unlink("to-linger");
    return ((int (*)(int))dlsym(RTLD_NEXT, __func__))(threads);
}
SOURCE
    cat >lingering <<SCRIPT
#!/bin/sh
[ "\$SLURM_PROCID" != 0 ] || export ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=./linger.so
exec "$COVEY" "\$@"
SCRIPT
    chmod +x lingering
    touch to-linger
    make_tables binary
    COVEY=$PWD/lingering SLURM_KILL_BAD_EXIT=1 submit train train.csv --target y -o model.h5 \
        --member tree
    [[ ! -e to-linger ]] || not_run "this Open MPI starts in another way"
}

# It is on a host of another name, and the first watcher is frozen. The whole job is suspended for
# longer than the others would take to give up on it.
test_rank_0_is_waited_for_until_it_freezes() {
    local job
    make_noting
    cat >apart <<'SCRIPT'
#!/bin/sh
[ "$SLURM_PROCID" = 0 ] || exec ./noting "$@"
exec unshare --uts sh -c 'hostname localhost && exec ./noting "$@"' - "$@"
SCRIPT
    chmod +x apart
    make_tables binary
    job=$(COVEY=$PWD/apart COVEY_PATIENCE=2 COVEY_RESTARTS=0 enqueue "${endless[@]}")
    await is_computing pid.3
    scontrol suspend "$job"
    await is_stopped "$(<pid.3)"
    sleep 4
    scontrol resume "$job"
    sleep 2
    [[ $(<job.log) != *'job ends'* ]]
    freeze pid.1
    freeze pid.0
    await is_in_state "$job" PENDING # with no restart left, it requeues itself
    scancel "$job"
    [[ $(grep -c '^covey: rank 0 on node1 has not answered' job.log) == 1 ]] || fail "$(<job.log)"
}

# The last task is the one whose number is that of the array.
test_a_task_of_an_array_requeues_only_itself() {
    local job
    make_tables binary
    cat >numbered <<SCRIPT
#!/bin/sh
echo \$\$ >"pid.\$SLURM_ARRAY_TASK_ID"
mkdir "\$SLURM_ARRAY_TASK_ID" && cd "\$SLURM_ARRAY_TASK_ID" && ln -s ../train.csv
exec "$COVEY" "\$@"
SCRIPT
    chmod +x numbered
    job=$(COVEY=$PWD/numbered sbatch --parsable --array=1-2 --output=job.%a.log \
        "$COVEY_SOURCE/jobs/slurm/train.sbatch" "${endless[@]:1}")
    await is_computing pid.1
    await is_computing pid.2
    kill -TERM "$(<pid.2)"
    await is_in_state "${job}_2" PENDING
    is_in_state "${job}_1" RUNNING
    scancel "$job"
}

enqueue_in_components() {
    sbatch --parsable --output=job.log --cpus-per-task=2 : --nodes=3 "$@"
}

test_a_heterogeneous_job_uses_every_component() {
    local job
    make_tables binary
    job=$(enqueue_in_components "$COVEY_SOURCE/jobs/slurm/train.sbatch" \
        train.csv --target y -o model.h5 --member tree)
    if uses_open_mpi; then # srun itself may not end: see docs/troubleshooting.md
        await grep -qs '^Wrote model.h5' job.log
        scancel "$job"
    else
        await_end "$job"
    fi
    expect_text job.log 'on 4 ranks'

    printf '#!/bin/sh\nsrun --mpi=%s "$@"\n' "$COVEY_SLURM_MPI" >own.sbatch
    job=$(enqueue_in_components own.sbatch "$COVEY" train train.csv --target y -o model.h5)
    expect_refusal 2 'het-group=0-1' await_end "$job"
}

# type_into_srun PLUGIN LINE: the output goes to the file terminal.
type_into_srun() {
    HISTFILE='' timeout 60 script --quiet --return /dev/null >terminal \
        --command "srun --mpi=$1 --nodes=3 --pty bash --norc" <<<"$2; exit"
}

test_commands_typed_into_srun_run_as_they_say() {
    local plugin job="$COVEY train train.csv --target y -o model.h5 --member tree"
    make_tables binary
    for plugin in none "$COVEY_SLURM_MPI"; do
        type_into_srun "$plugin" "$job && $job"
        [[ $(grep -c 'on 1 rank' terminal) == 2 ]]
    done
    type_into_srun none "srun --overlap --mpi=$COVEY_SLURM_MPI $job"
    expect_text terminal 'on 3 ranks'
    type_into_srun none "SLURM_OVERLAP=1 $MPIEXEC -n 2 $job"
    expect_text terminal 'on 2 ranks'
    ! uses_open_mpi || return 0
    expect_status 2 type_into_srun none "srun --overlap --mpi=none $job"
    expect_text terminal 'did not join them'
}

test_python_trains_on_all_ranks_under_srun() {
    need_mpi4py
    assemble_package
    limited "$COVEY_PYTHON" -m on_ranks alone.h5
    limited srun --mpi="$COVEY_SLURM_MPI" --nodes=4 "$COVEY_PYTHON" -m on_ranks four.h5 4
    cmp alone.h5 four.h5
    # A process that is given no communicator must not wait for the others.
    limited srun --mpi="$COVEY_SLURM_MPI" --nodes=1 "$COVEY_PYTHON" -m on_ranks alone.h5
}

run_tests
