#!/usr/bin/env bash
# Tables that are tiny, sorted or lopsided.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

test_three_rows_on_eight_ranks() {
    printf '%s\n' x,y 1,no 2,yes 3,yes | tee train.csv >test.csv
    fit_and_predict model 8 train.csv
    [[ $(grep -cE '^(no|yes),[0-9.e-]+,[0-9.e-]+$' model.csv) == 3 ]]
}

test_a_class_missing_from_most_shards() {
    make_tables binary
    printf '%s\n' 9,0,red,0,rare 9.1,0,red,0,rare >>train.csv
    fit_and_predict model 3 train.csv "${small_ensemble[@]}" --shard-rows 300
    expect_json model.json '.shards > 2'
    expect_text model.csv '^prediction,p_no,p_rare,p_yes$'
    expect_scores model.h5 test.csv '.accuracy > 0.83 and .log_loss < 0.4'
}

test_a_file_sorted_by_label() {
    make_table multiclass 500 2 >test.csv
    make_table multiclass 12000 1 >unsorted.csv
    { head -n 1 unsorted.csv && tail -n +2 unsorted.csv | sort --stable -t, -k5,5; } >train.csv
    local shard_rows
    for shard_rows in 3000 100000; do
        covey_on 2 train train.csv --target y -o model.h5 --folds 2 --member gbt:trees=60 \
            --shard-rows "$shard_rows"
        expect_scores model.h5 test.csv '.accuracy > 0.87'
    done
}

run_tests
