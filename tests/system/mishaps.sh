#!/usr/bin/env bash
# A rank that goes wrong where all ranks must take part never leaves the job waiting for ever.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

side_by_side=4

make_mishaps() {
    $CC -shared -fPIC -D_GNU_SOURCE -o mishap.so "$COVEY_SOURCE/tests/support/mishap.c" -ldl
    preloaded=$PWD/mishap.so
}

# with_mishap MISHAP RANK ARGUMENT...: runs on three ranks.
with_mishap() {
    # shellcheck disable=SC2016 # for the rank's shell
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 limited "$MPIEXEC" -n 3 sh -c \
        '[ "${PMI_RANK:-$PMIX_RANK}" != "$2" ] || export MISHAP="$1" LD_PRELOAD="$0"
        [ "${MISHAP:-}" != before-start ] || kill -STOP $$
        shift 2; exec "$@"' \
        "$preloaded" "$1" "$2" "$COVEY" "${@:3}"
}

quick=(train train.csv --target y -o model.h5 --member tree --status-file status)
endless=("${quick[@]}" --folds 2 --member 'mlp:epochs=100000,patience=0')

# expect_lost RANK PATTERN: the job that has just ended named that rank, once, as scripts expect.
expect_lost() {
    [[ $(grep -c "^covey: rank .*so the job ends" stderr) == 1 ]] || fail "$(<stderr)"
    expect_text stderr "^covey: rank $1 on $HOSTNAME has not answered for $2"
    [[ $(<status) == 75 && $(<status.lost) == "rank $1 $HOSTNAME" ]]
}

# This one has the usual patience.
test_a_frozen_rank_0_ends_the_job() {
    local status=0
    make_tables binary
    start_on 3 "${endless[@]}"
    await grep -qs training stderr
    freeze pid.0
    wait $! || status=$?
    ((status == 75))
    expect_lost 0 '20 s'
    covey_on 2 "${quick[@]}"
    [[ $(<status) == 0 && ! -s status.lost ]]
}

test_a_rank_that_freezes_during_start_up_is_named() {
    make_mishaps
    make_tables binary
    local mishap
    for mishap in before-start:0 in-init:1 in-context:2; do
        COVEY_PATIENCE=3 expect_status 75 with_mishap "${mishap%:*}" "${mishap#*:}" "${endless[@]}"
        expect_lost "${mishap#*:}" '3 s .* during start-up'
    done
    covey_on 2 "${quick[@]}"
    [[ $(echo model.*) == 'model.h5 model.trace.h5' ]]
}

# expect_named PATTERN RANK NODE [VARIABLE=VALUE...]: that rank of nine starts alone, as by srun.
expect_named() {
    mkdir "$2$3$#"
    cd "$2$3$#"
    expect_refusal 75 "$1 has not answered" limited env COVEY_PATIENCE=1 MISHAP=slow-init \
        ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD="$preloaded" SLURM_STEP_NUM_TASKS=9 \
        SLURM_STEP_NUM_NODES=6 'SLURM_STEP_NODELIST=gpu,n[08-10,12],r2-x7' \
        'SLURM_STEP_TASKS_PER_NODE=1,2(x3),1(x2)' SLURM_PROCID="$2" SLURM_GTIDS="$2" \
        SLURMD_NODENAME="$3" "${@:4}" "$COVEY" "${quick[@]}"
    cd ..
}

test_the_node_of_a_rank_that_never_started_is_named_only_if_it_is_certain() {
    make_mishaps
    expect_named 'rank 0 on gpu' 1 n08
    expect_named 'rank 4 on n09' 5 n10
    expect_named 'rank 7 on n12' 8 r2-x7
    expect_named 'rank 8 on r2-x7' 0 gpu
    expect_named 'rank 4' 5 n10 SLURM_DISTRIBUTION=cyclic
    expect_named 'rank 4' 5 n08
}

test_a_rank_0_that_is_only_busy_is_waited_for() {
    make_mishaps
    make_tables binary
    local mishap
    for mishap in slow-init slow-flush; do
        COVEY_PATIENCE=3 with_mishap "$mishap" 0 "${quick[@]}" --no-trace
        [[ $(echo model.*) == model.h5 ]]
    done
}

# The last comes five seconds after the first.
test_ranks_that_start_slowly_but_steadily_are_waited_for() {
    make_tables binary
    # shellcheck disable=SC2016 # for the rank's shell
    COVEY_PATIENCE=3 limited "$MPIEXEC" -n 6 sh -c 'sleep "${PMI_RANK:-$PMIX_RANK}"; exec "$@"' - \
        "$COVEY" "${quick[@]}"
    [[ $(echo model.*) == 'model.h5 model.trace.h5' ]]
}

test_a_suspended_job_and_a_rank_0_at_a_tenth_of_its_speed_go_on() {
    local status=0
    make_tables binary
    COVEY_PATIENCE=3 start_on 3 "${endless[@]}"
    await grep -qs training stderr
    kill -STOP "$(<pid.1)" "$(<pid.2)" "$(<pid.0)"
    sleep 5
    kill -CONT "$(<pid.1)" "$(<pid.2)"
    for _ in {1..10}; do
        sleep 0.27
        kill -CONT "$(<pid.0)"
        sleep 0.03
        kill -STOP "$(<pid.0)"
    done
    kill -CONT "$(<pid.0)"
    kill -TERM "$(<pid.0)"
    wait $! || status=$?
    expect_text stderr 'on request'
    [[ $status == 75 && ! -e status.lost ]]
}

test_a_bad_patience_is_refused() {
    local value
    for value in soon 0.5 nan; do
        COVEY_PATIENCE=$value expect_refusal 2 COVEY_PATIENCE covey_on 2 "${quick[@]}"
    done
}

test_a_rank_without_threads_ends_a_scalapack_product() {
    make_mishaps
    make_factors 13 7 5
    local rank
    for rank in 0 2; do
        expect_refusal 1 'cannot start .* threads' \
            with_mishap threads "$rank" matmul A.h5 B.h5 -o C.h5 --code scalapack --no-trace
        [[ -z $(compgen -G 'C.*') && $(<stderr) != *'does not answer'* ]]
    done
}

test_a_rank_without_threads_ends_an_exact_ridge() {
    make_mishaps
    make_tables regression
    expect_refusal 1 'rank 2.*cannot start .* threads' with_mishap threads 2 \
        train train.csv --target y -o model.h5 --member linear:span=all,solver=cholesky
}

# freeze_at_exit MISHAP: leaves the launcher's status in MISHAP/launcher.
freeze_at_exit() {
    local status=0
    mkdir "$1"
    cd "$1"
    time_limit=90 with_mishap "$1" 1 matmul ../A.h5 ../B.h5 -o C.h5 --status-file status \
        >stdout 2>stderr || status=$?
    echo "$status" >launcher
}

# The three mostly wait, so they run side by side.
test_a_rank_that_freezes_as_it_exits() {
    make_mishaps
    make_factors 13 7 5
    local moment moments=(gathering before-finalize after-finalize)
    for moment in "${moments[@]}"; do
        freeze_at_exit "$moment" &
    done
    wait
    for moment in "${moments[@]}"; do
        [[ $(<"$moment/stderr") != *timeout:* ]] || fail "The job hung at $moment."
        matrices check A.h5 B.h5 "$moment/C.h5"
        expect_text "$moment/stdout" '13 x 7'
        expect_text "$moment/status" '^0$'
    done
    expect_text gathering/stderr 'did not reach the end'
    expect_text gathering/launcher '^0$'
}

run_tests
