#!/usr/bin/env bash
# Results don't depend on the number of ranks or threads, and do depend on the seed.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# same_on_any_ranks TASK [TRAIN-OPTION...]
same_on_any_ranks() {
    make_table "$1" 1500 1 >train.csv
    make_table "$1" 20000 2 >test.csv # several blocks of rows
    local ranks
    for ranks in 1 2 3 7; do
        fit_and_predict "on$ranks" "$ranks" train.csv "${small_ensemble[@]}" "${@:2}"
        cmp on1.csv "on$ranks.csv"
        cmp on1.h5 "on$ranks.h5"
    done
}

test_folds_on_any_ranks() {
    same_on_any_ranks multiclass
}

test_shards_on_any_ranks() {
    same_on_any_ranks regression --shard-rows 400
    expect_json on7.json '.shards > 1'
}

test_threads_change_nothing_and_the_seed_does() {
    make_tables binary
    fit_and_predict one 1 train.csv "${small_ensemble[@]}" --threads 1
    fit_and_predict three 2 train.csv "${small_ensemble[@]}" --threads 3
    fit_and_predict reseeded 1 train.csv "${small_ensemble[@]}" --seed 12345
    cmp one.csv three.csv
    expect_status 1 cmp one.csv reseeded.csv
}

test_every_rank_computes() {
    make_tables binary
    covey_on 2 train train.csv --target y -o model.h5 --threads 1 --json \
        --member forest:trees=60,count=4 >summary.json
    expect_json summary.json '[.tasks[].rank] | unique == [0, 1]'
}

run_tests
