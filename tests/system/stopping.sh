#!/usr/bin/env bash
# SIGTERM and SIGINT end each job, in each phase, and leave nothing but a journal and a live log.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# Jobs here would run for hours, so a stop that is not heeded meets this limit.
time_limit=40
side_by_side=2
endless=(--member 'mlp:hidden=32,epochs=100000,patience=0')

has_used_time() {
    [[ -s pid.$1 ]] && (($(cut -d' ' -f14 "/proc/$(<"pid.$1")/stat") > 30))
}

# expect_stopped PATTERN: the job in the background ends with status 75, and says so once.
expect_stopped() {
    local status=0
    wait $! || status=$?
    ((status == 75)) || fail "Expected status 75, not $status: $(cat stderr)"
    [[ $(grep -cE "^covey: .*$1.* Run the same command again" stderr) == 1 ]] || fail "$(<stderr)"
    [[ $(<status) == 75 ]]
    [[ -z $(find . -name 'out*' ! -name '*.live' -o -name 'covey-scratch*') ]] ||
        fail "Left behind: $(find .)"
}

start_job() {
    rm -f pid.* status
    start_on "$@" --status-file status
}

test_training_stops_at_a_signal_to_any_rank() {
    make_tables binary
    start_job 3 train train.csv --target y -o out.h5 "${endless[@]}"
    await has_used_time 2
    kill -INT "$(<pid.2)"
    expect_stopped 'on request of rank 2'

    mkdir elsewhere
    start_job 2 train train.csv --target y -o out.h5 "${endless[@]}" --scratch elsewhere
    await has_used_time 1
    kill -TERM "$(<pid.0)"
    expect_stopped 'on request'
}

test_a_signal_to_the_launcher_stops_the_job() {
    ! uses_open_mpi || not_run "Open MPI's mpiexec has a status of its own after a signal"
    local ranks
    make_tables binary
    for ranks in 3 1; do
        start_job "$ranks" train train.csv --target y -o out.h5 "${endless[@]}"
        await has_used_time $((ranks - 1))
        kill -TERM "$(pgrep --parent "$(pgrep --parent $!)")"
        expect_stopped 'on request'
    done
}

test_a_kill_leaves_no_earlier_status() {
    make_tables binary
    covey train train.csv --target y -o out.h5 --member tree --status-file status
    expect_text status '^0$'
    start_on 2 train train.csv --target y -o out.h5 "${endless[@]}" --status-file status
    await has_used_time 1
    kill -KILL "$(<pid.0)"
    wait $! || true
    [[ ! -s status || $(<status) == 75 ]] # another rank may be quicker than the launcher
}

test_a_distributed_member_stops() {
    make_tables binary
    start_job 3 train train.csv --target y -o out.h5 --member "${endless[1]},span=all"
    await grep -qs 'all ranks' stderr
    await has_used_time 0 # on a busy machine, the others do little of such small steps
    kill -TERM "$(<pid.1)"
    expect_stopped 'on request of rank 1'
}

test_a_frozen_rank_does_not_hold_up_the_stop() {
    make_tables binary
    start_job 3 train train.csv --target y -o out.h5 "${endless[@]}"
    await has_used_time 2
    freeze pid.2
    kill -TERM "$(<pid.0)"
    expect_stopped 'stopped'
}

# Gzip members can be joined, so this has 300 million rows.
make_endless_table() {
    make_table binary 1500 1 >rows.csv
    head -n 1 rows.csv | gzip >long.csv.gz
    awk 'NR == 2 { for (i = 0; i < 100000; i++) print }' rows.csv | gzip >part.gz
    seq 3000 | sed 's/.*/part.gz/' | xargs cat >>long.csv.gz
}

test_reading_a_table_stops() {
    make_endless_table
    start_job 2 train long.csv.gz --target y -o out.h5
    await test -e out.h5.table.scratch
    kill -TERM "$(<pid.1)"
    expect_stopped 'on request of rank 1'

    covey train rows.csv --target y -o model.h5 --member tree
    start_job 2 predict model.h5 long.csv.gz -o out.csv
    await test -e out.csv.rows.scratch
    kill -TERM "$(<pid.0)"
    expect_stopped 'on request'
}

test_predicting_stops() {
    make_table binary 200 1 >train.csv
    make_table binary 100000 2 >test.csv
    covey train train.csv --target y -o model.h5 --folds 1 --member mlp:hidden=2048x2048,epochs=1
    start_job 2 predict model.h5 test.csv -o out.csv
    await has_used_time 1
    kill -TERM "$(<pid.1)"
    expect_stopped 'on request of rank 1'
}

test_a_product_stops() {
    make_factors 3000 3000 3000
    start_job 3 matmul A.h5:/A B.h5:/B -o out.h5:/C --code polynomial
    await has_opened_factors pid.2
    kill -TERM "$(<pid.2)"
    expect_stopped 'on request of rank 2'
}

# ScaLAPACK waits for the frozen rank, and can't be cancelled. Until every rank has joined it, the
# root could still stop in good order.
start_stuck_product() {
    make_factors 2400 2400 2400
    start_job 2 matmul A.h5:/A B.h5:/B -o out.h5:/C --code scalapack
    await has_opened_factors pid.1
    kill -STOP "$(<pid.1)"
}

test_a_job_that_cannot_stop_is_ended_by_force() {
    start_stuck_product
    kill -TERM "$(<pid.0)"
    expect_stopped 'by force'
}

# Without it, the root would wait for four seconds.
test_a_second_signal_ends_the_job_at_once() {
    start_stuck_product
    kill -INT "$(<pid.0)"
    sleep 0.6
    [[ ! -e status ]]
    kill -INT "$(<pid.0)"
    timeout 3 sh -c 'until [ -s status ]; do sleep 0.02; done'
    expect_stopped 'by force'
}

run_tests
