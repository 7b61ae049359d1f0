#!/usr/bin/env bash
# Bad input gives one clear message and a prompt exit on all ranks, and harms no file.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

test_a_bad_last_row_in_training() {
    make_tables binary
    echo 1,2,red,3,yes,surplus >>train.csv
    expect_refusal 2 'train.csv:1502' covey_on 3 train train.csv --target y -o model.h5
    [[ -z $(compgen -G 'model*') ]]
}

test_a_bad_last_row_in_prediction_keeps_the_old_output() {
    make_tables binary
    fit_and_predict model 1 train.csv --member linear
    cp model.csv before.csv
    echo word,2,red,3,yes >>test.csv
    expect_refusal 2 'test.csv:502.*"a"' covey_on 3 predict model.h5 test.csv -o model.csv
    cmp before.csv model.csv
}

test_a_missing_target() {
    make_tables binary
    expect_refusal 2 'color.*colour' covey_on 3 train train.csv --target color -o model.h5
    expect_refusal 2 '--target' covey_on 3 train train.csv -o model.h5
}

test_a_missing_feature() {
    make_tables binary
    covey train train.csv --target y -o model.h5 --member linear
    cut -d, -f1,2,4 test.csv >narrow.csv
    expect_refusal 2 'colour' covey_on 2 predict model.h5 narrow.csv -o predictions.csv
}

test_a_missing_input() {
    expect_refusal 2 'absent.csv' covey_on 3 train absent.csv --target y -o model.h5
}

# This member would train for far longer than a refusal may take.
test_an_unwritable_output_is_found_before_training() {
    make_tables binary
    local output
    mkdir folder
    for output in absent/model.h5 folder; do
        expect_refusal 2 "$output" covey_on 3 train train.csv --target y -o "$output" \
            --member mlp:hidden=1024x1024,epochs=10000,patience=0
    done
}

test_a_truncated_model() {
    make_tables binary
    covey train train.csv --target y -o model.h5 --member gbt:trees=20
    truncate --size=-100 model.h5
    expect_refusal 2 'model.h5' covey_on 2 predict model.h5 test.csv -o predictions.csv
}

run_tests
