#!/usr/bin/env bash
# The resident operator on more ranks than the MPI tests get, and its example.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

test_products_are_right_on_three_and_seven_ranks() {
    limited "$MPIEXEC" -n 3 "$COVEY_BUILD/tests/mpi/test_operator"
    limited "$MPIEXEC" -n 7 "$COVEY_BUILD/tests/mpi/test_operator"
}

test_the_example_finds_a_singular_value() {
    MAKEFLAGS='' make --silent --directory "$COVEY_BUILD" examples/power_iteration
    # The columns are orthogonal, with lengths 3 and 9.
    echo '1 6  2 3  2 -6' >A.txt
    h5import A.txt -dims 3,2 -path A -type TEXTFP -size 64 -o A.h5
    limited "$MPIEXEC" -n 3 "$COVEY_BUILD/examples/power_iteration" A.h5:/A >printed
    expect_text printed '^The largest singular value is 9$'
    tail -n 1 printed >summary.json
    expect_json summary.json '.rows == 3 and .rounds >= 4 and (.rounds_missed | length) == 3'
}

run_tests
