#!/usr/bin/env bash
# OpenBLAS as clusters have it: built for OpenMP, or under a limit on virtual memory.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

use_openmp_build() {
    [[ -e ${OPENBLAS_OPENMP:-}/libopenblas.so.0 ]] ||
        skip "set OPENBLAS_OPENMP to a folder with an OpenMP build of libopenblas.so.0"
    export LD_LIBRARY_PATH=$OPENBLAS_OPENMP${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    [[ $(ldd "$COVEY") == *omp.so* ]] || not_run "this build insists on its own OpenBLAS"
}

# Tasks are large enough for OpenBLAS to share them out, if it is let.
test_an_openmp_build_gives_the_same_bytes() {
    use_openmp_build
    make_table multiclass 3000 1 >train.csv
    make_table multiclass 3000 2 >test.csv
    local members=(--folds 2 --member 'mlp:hidden=700x700,epochs=1' --member linear)
    OMP_NUM_THREADS=1 fit_and_predict one 1 train.csv "${members[@]}" --threads 1
    OMP_NUM_THREADS=2 fit_and_predict two 2 train.csv "${members[@]}" --threads 2
    cmp one.h5 two.h5
    cmp one.csv two.csv
}

# capped FLAG MEBIBYTES ARGUMENT...: succeeds, or fails with a word on the cause. It never hangs.
capped() {
    local status=0
    (ulimit "$1" $(($2 << 10)) && time_limit=60 covey "${@:3}") >stdout 2>stderr || status=$?
    ((status == 0)) || { ((status == 1)) && grep -q '^covey: .*memory' stderr; } ||
        fail "Status $status under ulimit $1 of $2M from ${*:3}: $(<stderr)"
    return "$status"
}

# work_or_fail FLAG: from a limit that barely lets the libraries load, up to one that is enough.
work_or_fail() {
    [[ $(ldd "$COVEY") != *lib[at]san* ]] || not_run "sanitizers reserve terabytes"
    local size works train=(train train.csv --target y --member 'mlp:hidden=64,epochs=1' --folds 2)
    make_tables binary
    make_factors 300 300 300
    covey "${train[@]}" -o free.h5
    for size in 250 350 450 600 750 1000; do
        works=true
        capped "$1" "$size" "${train[@]}" -o model.h5 && cmp free.h5 model.h5 || works=false
        capped "$1" "$size" eval free.h5 test.csv || works=false
        capped "$1" "$size" plan --matmul 300x300x300 --ranks 2 || works=false
        capped "$1" "$size" matmul A.h5 B.h5 -o C.h5 --code scalapack || works=false
        capped "$1" "$size" predict free.h5 test.csv -o out.csv --threads 3 || true
    done
    "$works" || fail "$size M was not enough."
    expect_status 1 capped "$1" "$size" "${train[@]}" -o model.h5 --threads 8
    expect_text stderr 'ulimit.*smaller --threads'
}

test_jobs_work_or_fail_under_a_limit_on_address_space() {
    work_or_fail -v
}

test_jobs_work_or_fail_under_a_limit_on_data() {
    work_or_fail -d
}

test_jobs_work_or_fail_under_a_limit_with_an_openmp_build() {
    use_openmp_build
    work_or_fail -v
}

run_tests
