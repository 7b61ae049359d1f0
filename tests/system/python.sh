#!/usr/bin/env bash
# The Python package, Arrow and Parquet: see tests/python.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/python.sh
source "$COVEY_SOURCE/tests/support/python.sh"

has_python || skip "this needs the shared library, and a COVEY_PYTHON as scripts/test makes it"
[[ -e $COVEY_BUILD/covey-parquet ]] || skip "this build has no Parquet"

run_module() {
    assemble_package
    time_limit=280 limited "$COVEY_PYTHON" -m unittest "$1"
}

test_estimators() {
    run_module estimators
}

test_sources() {
    run_module sources
}

test_matrices() {
    run_module matrices
}

test_one_script_on_any_ranks() {
    need_mpi4py
    assemble_package
    limited "$COVEY_PYTHON" -m on_ranks alone.h5
    limited "$MPIEXEC" -n 3 "$COVEY_PYTHON" -m on_ranks three.h5 3
    cmp alone.h5 three.h5
}

test_the_lines_of_the_readme() {
    assemble_package
    make_tables binary
    sed -i '1s/,y$/,income/' train.csv test.csv
    manual_example ../README.md Python >five.py
    (($(wc -l <five.py) == 5))
    limited "$COVEY_PYTHON" five.py >printed
    expect_text printed 'base +a +b +colour'
}

run_tests
