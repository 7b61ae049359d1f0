#!/usr/bin/env bash
# A build with --without-mpi, as it is installed. It is the only test that such a build runs.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

test_the_installed_command_and_library() {
    make --silent -C "$COVEY_BUILD" install DESTDIR="$PWD/root" >/dev/null
    COVEY=$(find "$PWD/root" -type f -path '*/bin/covey')
    local prefix=${COVEY%/bin/covey} sample=$COVEY_SOURCE/tests/formats/model-2-stacked
    ! ldd "$COVEY" "$prefix/lib/libcovey.so" | grep -E 'lib(mpi|scalapack|papi)' || fail "It needs those."

    covey predict "$sample.h5" "$COVEY_SOURCE/tests/formats/rows.csv" -o sample.csv
    paste -d, sample.csv "$sample.csv" |
        awk -F, 'NR > 1 && ($(NF / 2) - $NF) ^ 2 > 1e-10 { exit 1 } END { exit NR != 41 }'
    make_tables regression
    covey train train.csv --target y -o model.h5 "${small_ensemble[@]}"
    covey explain model.h5 test.csv -o explained.csv
    expect_refusal 2 'built without MPI' env SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0 "$COVEY" predict model.h5 test.csv -o twice.csv
    expect_refusal 2 'built without MPI' covey matmul A.h5:/A B.h5:/B -o C.h5:/C

    # shellcheck disable=SC2086 # it may have flags
    $CC -Wall -Werror -include covey/covey.h -I"$prefix/include" "$COVEY_SOURCE/examples/one_row.c" \
        -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lcovey -o one_row
    printf 'a,b,colour,noise\n1,,red,0\n' >row.csv
    covey predict model.h5 row.csv -o out.csv
    awk -v got="$(./one_row model.h5 colour=red a=1 b= noise=0)" 'NR == 2 { exit $1 != got }' out.csv

    covey predict model.h5 test.csv -o local.csv
    grep -q 'define HAVE_SERVING' "$COVEY_BUILD/config.h" || return 0
    # shellcheck source=tests/support/serving.sh
    source "$COVEY_SOURCE/tests/support/serving.sh"
    start_server server model.h5
    covey predict model.h5 test.csv -o remote.csv --server "grpc://$address" --no-local
    cmp local.csv remote.csv
    stop_server
}

run_tests
