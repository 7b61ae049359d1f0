#!/usr/bin/env bash
# A rank that goes wrong where all ranks must take part never leaves the job waiting for ever.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

make_mishaps() {
    $CC -shared -fPIC -D_GNU_SOURCE -o mishap.so "$COVEY_SOURCE/tests/support/mishap.c" -ldl
    preloaded=$PWD/mishap.so
}

# with_mishap MISHAP RANK ARGUMENT...: runs on three ranks.
with_mishap() {
    # shellcheck disable=SC2016 # for the rank's shell
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 limited "$MPIEXEC" -n 3 sh -c \
        '[ "${PMI_RANK:-$PMIX_RANK}" != "$2" ] || export MISHAP="$1" LD_PRELOAD="$0"
        shift 2; exec "$@"' \
        "$preloaded" "$1" "$2" "$COVEY" "${@:3}"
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
