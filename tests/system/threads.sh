#!/usr/bin/env bash
# The C API loads and predicts from many threads at once, in a process that never starts MPI.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

test_threads_get_the_result_of_one() {
    local task
    for task in multiclass regression; do
        make_tables "$task"
        covey train train.csv --target y -o model.h5 "${small_ensemble[@]:2}" --folds 1
        covey import test.csv -o test.h5
        limited "$COVEY_BUILD/tests/support/predict-in-threads" model.h5 test.csv test.h5
    done
    limited "$COVEY_BUILD/examples/predict" model.h5 test.csv test.h5 >printed
    expect_text printed '^test.h5: 500 rows'
}

run_tests
