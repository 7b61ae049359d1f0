#!/usr/bin/env bash
# The modes of prediction: equal bytes on any ranks, memory limits, and ranks that stop or crawl.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# train_model TASK ROWS TRAIN-OPTION...: writes train.csv and model.h5.
train_model() {
    make_table "$1" "$2" 1 >train.csv
    covey train train.csv --target y -o model.h5 --no-history --quiet "${@:3}" >/dev/null
}

# predict_on RANKS DATA OUTPUT OPTION...: leaves the summary in summary.json.
predict_on() {
    covey_on "$1" predict model.h5 "$2" -o "$3" --json "${@:4}" >summary.json
}

# repeat_rows FILE TIMES
repeat_rows() {
    awk -v times="$2" 'NR == 1 { print; next } { for (i = 0; i < times; i++) print }' "$1"
}

test_both_modes_give_the_same_bytes_on_any_ranks() {
    train_model multiclass 1500 "${small_ensemble[@]}"
    make_table multiclass 9000 2 >test.csv
    for ending in csv h5; do
        predict_on 1 test.csv "one.$ending" --mode data
        predict_on 3 test.csv "data.$ending" --mode data
        predict_on 4 test.csv "parts.$ending" --mode model --threads 2
        expect_json summary.json '.mode == "model" and ([.parts[].rank] | unique) == [0, 1, 2, 3]'
        cmp "one.$ending" "data.$ending"
        cmp "one.$ending" "parts.$ending"
    done
}

test_a_stacked_model_is_divided_without_changing_a_bit() {
    train_model regression 600 --stack --folds 3 --member tree:depth=3 --member gbt:trees=10 \
        --member linear
    make_table regression 9000 2 >test.csv
    predict_on 1 test.csv data.csv --mode data
    for ranks in 1 4; do
        predict_on "$ranks" test.csv model.csv --mode model
        expect_json summary.json 'any(.parts[]; .level == 1)'
        cmp data.csv model.csv
    done
}

test_two_rows_and_no_rows_on_four_ranks() {
    train_model binary 300 --folds 2 --member gbt:trees=5 --member linear
    head -n 3 train.csv >2.csv
    head -n 1 train.csv >0.csv
    predict_on 1 train.csv all.csv --mode data
    for rows in 0 2; do
        predict_on 1 "$rows.csv" expected.h5 --mode data
        for mode in auto data model coded; do
            predict_on 4 "$rows.csv" out.csv --mode "$mode"
            cmp out.csv <(head -n $((rows + 1)) all.csv)
        done
        predict_on 4 "$rows.csv" out.h5 --mode model
        cmp out.h5 expected.h5
    done
}

megabytes_needed() {
    sed -nE 's/.* needs ([0-9]+)M on each rank.*/\1/p' stderr
}

test_a_model_too_large_for_a_rank_runs_divided() {
    train_model regression 5000 --folds 8 --member extra:trees=50,min_leaf=1
    local job=(predict model.h5 train.csv --threads 1) whole least
    covey "${job[@]}" -o whole.csv --mode data
    expect_refusal 2 'needs [0-9]+M .*Raise --memory' covey_on 2 "${job[@]}" -o p.csv --memory 8M
    least=$(megabytes_needed)
    expect_refusal 2 'needs [0-9]+M .*--mode model' \
        covey_on 2 "${job[@]}" -o p.csv --mode data --memory "${least}M"
    whole=$(megabytes_needed)
    [[ ! -e p.csv ]]

    covey_on 2 "${job[@]}" -o p.csv --memory "$((whole - (whole - least) / 3))M" --json >summary.json
    expect_json summary.json '.mode == "model" and [.parts[].rank] == [0, 1]'
    cmp whole.csv p.csv
    covey_on 2 "${job[@]}" -o swapped.csv --memory "${least}M" --json >summary.json
    expect_json summary.json '.parts | length == 8'
    cmp whole.csv swapped.csv
}

test_damage_within_a_fold_is_found() {
    train_model regression 1000 --folds 2 --member forest:trees=20
    printf 'damage' | dd of=model.h5 bs=1 seek=$(($(stat -c %s model.h5) / 2)) conv=notrunc status=none
    expect_refusal 2 'members/0" is missing or corrupt' \
        covey_on 2 predict model.h5 train.csv -o p.csv --mode model
}

prepare_long_job() {
    train_model regression 2000 --folds 4 --member forest:trees=30
    repeat_rows train.csv 40 >test.csv
    predict_on 2 test.csv healthy.csv --mode data
}

# start_until_rank_1_is_set_up RANKS OPTION...
start_until_rank_1_is_set_up() {
    rm -f pid.* p.csv
    start_on "$1" predict model.h5 test.csv -o p.csv --threads 1 --json "${@:2}"
    await test -s pid.1
    await has_parked_rows "$(<pid.1)"
}

has_parked_rows() {
    [[ -n $(find "/proc/$1/fd" -lname '*.rows.scratch' 2>/dev/null) ]]
}

test_both_modes_finish_with_one_of_four_ranks_frozen() {
    prepare_long_job
    for mode in data model; do
        start_until_rank_1_is_set_up 4 --mode "$mode"
        freeze pid.1
        wait "$!"
        expect_json stdout '.not_waited_for | index(1)'
        cmp healthy.csv p.csv
    done
    expect_json stdout '.takeovers > 0'
}

test_a_crawling_ranks_part_is_taken_on() {
    prepare_long_job
    start_until_rank_1_is_set_up 2 --mode model
    until [[ -e p.csv ]]; do
        crawl pid.1 0.4 || break
    done
    wait "$!"
    expect_json stdout '.takeovers > 0'
    cmp healthy.csv p.csv
}

run_tests
