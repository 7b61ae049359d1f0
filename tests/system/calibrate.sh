#!/usr/bin/env bash
# Calibrating the time model through the command.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

test_generated_tables_fill_the_default_history() {
    XDG_STATE_HOME=$PWD/state covey calibrate --time-limit 2s --json >summary.json
    expect_json summary.json ".fits > 0 and .fits == $(cat state/covey/history/* | wc -l)"
    [[ $(echo *) == "state summary.json" ]]
}

test_a_limit_that_has_passed_still_times_one_fit() {
    covey calibrate --time-limit 0.001 --history kept --json >summary.json
    expect_json summary.json '.fits == 1'
}

test_records_of_a_table_hold_none_of_its_text() {
    make_table regression 500 1 | sed '1s/\<y\>/secret/' >train.csv
    covey calibrate train.csv --target secret --preset fast --time-limit 2s --history kept >stdout
    expect_text stdout 'Timed [1-9][0-9]* fits'
    cat kept/* >records
    expect_text records '^[0-9a-f]{8} gbt:'
    [[ $(cut -d ' ' -f 3- records | tr -d '0-9.e +\n-') == "" ]]
}

test_calibration_that_cannot_be_kept_is_refused() {
    touch file
    expect_refusal 2 'cannot write the history' covey calibrate --history file/below --time-limit 1s
    expect_refusal 2 'needs a table' covey calibrate --target y
}

run_tests
