#!/usr/bin/env bash
# Generated features: that they are found, that nothing leaks, and that every path agrees on them.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

booster=gbt:trees=150,rate=0.15,leaves=8,patience=10
quick=(--folds 3 --member "$booster,features=all")

test_each_generator_finds_what_the_columns_alone_hide() {
    local signal generator
    while read -r signal generator; do
        untidy_tables "$signal"
        fit_and_predict model 1 train.csv "${quick[@]}"
        expect_scores model.h5 test.csv '.rmse < 0.42'
        mv scores.json found.json
        covey info model.h5 --json >info.json
        expect_json info.json "any(.generated[]; .generator == \"$generator\")"
        expect_json info.json '(.features[0].importance < 0.05) and ([.features[].importance] | add > 0.999)'
        fit_and_predict plain 1 train.csv --folds 3 --member "$booster,features=none"
        expect_scores plain.h5 test.csv ".rmse > 1.08 * $(jq .rmse found.json)"
    done <<END
level target mean
pair target mean
date time of day
text words
label characters
ratio ratio
gap gap to group
END
}

# The held-out rows choose the round and the weight, which is worth a few parts in a thousand.
test_a_target_of_noise_is_predicted_no_better_than_by_a_constant() {
    untidy_tables none
    local members constant
    constant=$(awk -F, 'NR > 1 { sum += $NF; squares += $NF ^ 2 } END { n = NR - 1; print sqrt(squares / n - (sum / n) ^ 2) }' train.csv)
    for members in "--folds 3" "--folds 3 --shard-rows 1500" "--time when" "--folds 3 --group shop"; do
        # shellcheck disable=SC2086 # several words
        fit_and_predict model 2 train.csv $members --member "$booster,features=all,span=table" \
            --member mlp:hidden=16,epochs=4,features=all,span=table
        [[ $members == --time* ]] || expect_json model.json ".score > 0.997 * $constant"
        expect_scores model.h5 test.csv '.r2 | . < 0.005 and . > -0.03'
    done
    { cat train.csv && tail -n +2 train.csv; } >twice.csv
    fit_and_predict model 1 twice.csv "${quick[@]}"
    expect_json model.json ".score > 0.997 * $constant"
}

test_a_few_years_or_groups_leave_rows_to_learn_features_from() {
    untidy_tables text
    local part way
    for part in train test; do
        awk -v OFS=, '{ print NR == 1 ? "year" : 2020 + NR % 4, $0 }' "$part.csv" >dated.csv
        mv dated.csv "$part.csv"
    done
    for way in --time --group; do
        fit_and_predict model 1 train.csv "$way" year --member "$booster"
        expect_json model.json '.score < 0.42'
    done
}

test_held_out_rows_do_not_count_themselves() {
    awk 'BEGIN { print "t,level,y"; for (r = 0; r < 1000; r++) { alone = r >= 800 || r % 4 < 2
        print r / 2 "," (alone ? "s" r : "p" int(r / 4)) "," alone + r % 7 / 100 } }' | tee train.csv >test.csv
    fit_and_predict model 1 train.csv --time t --categorical level --member "$booster"
    expect_json model.json '.score < 0.1'
}

# Every signal at once.
mixed_tables() {
    local part
    for part in train test; do
        for signal in level date text ratio; do
            untidy_tables "$signal"
            mv "$part.csv" "$signal.part"
        done
        paste -d , level.part date.part text.part ratio.part |
            awk -F, -v OFS=, '{ print $2, $5, $8, $11, $12, NR == 1 ? "y" : $3 + $6 + $9 + $13 }' >"$part.mixed"
    done
    mv train.mixed train.csv
    mv test.mixed test.csv
}

test_any_ranks_modes_and_sources_give_the_same_bytes() {
    mixed_tables
    local members=("${quick[@]}" --member 'mlp:hidden=16,epochs=4' --member linear --member forest:trees=4) mode
    fit_and_predict one 1 train.csv "${members[@]}" --stack
    fit_and_predict three 3 train.csv "${members[@]}" --stack
    cmp one.h5 three.h5
    cmp one.csv three.csv
    for mode in data model; do
        covey_on 3 predict one.h5 test.csv --mode "$mode" -o "$mode.csv"
        cmp one.csv "$mode.csv"
    done
    covey import test.csv -o test.h5
    covey predict one.h5 test.h5 -o - | cmp - one.csv
    covey predict one.h5 test.csv --keep note --keep shop -o - | cut -d , -f 3 | cmp - one.csv
    covey import train.csv -o train.h5
    fit_and_predict imported 2 train.h5 "${members[@]}" --stack
    cmp one.h5 imported.h5
}

test_sharded_tables_and_supplied_hold_outs_get_them_too() {
    mixed_tables
    fit_and_predict whole 1 train.csv "${quick[@]}"
    local bar way
    bar=$(covey eval whole.h5 test.csv --json | jq '1.15 * .rmse')
    for way in span=all span=table; do
        fit_and_predict one 1 train.csv --shard-rows 1100 --member "$booster,features=all,$way"
        fit_and_predict three 3 train.csv --shard-rows 1100 --member "$booster,features=all,$way"
        cmp one.h5 three.h5
        expect_scores three.h5 test.csv ".rmse < $bar"
    done
    fit_and_predict valid 2 train.csv --valid test.csv --member "$booster,features=all"
    expect_scores valid.h5 test.csv ".rmse < $bar and (.rmse - $(jq .score valid.json) | fabs) < 1e-4"
}

test_coded_networks_see_them() {
    untidy_tables date
    fit_and_predict model 1 train.csv --folds 2 --member mlp:hidden=512x512,epochs=1
    covey_on 3 predict model.h5 test.csv --mode coded -o coded.csv
    paste -d , model.csv coded.csv | awk -F, 'NR > 1 && ($1 - $2) ^ 2 > 1e-6 { exit 1 }'
}

test_free_text_alone_is_enough_and_stays_out_of_the_model() {
    untidy_tables text
    cut -d , -f 2- train.csv >notes.csv
    fit_and_predict model 2 notes.csv --preset fast 2>stderr
    expect_text stderr 'column "note" is learned from as text'
    if grep -q 'not among the levels' stderr; then fail "New text is no surprise."; fi
    expect_scores model.h5 test.csv '.rmse < 0.35'
    if grep -q 'parcel' model.h5; then fail "The model holds the table's text."; fi
    expect_refusal 2 'the column "note".*--ignore' covey export model.h5 -o model.onnx
    expect_refusal 2 'would see no column' covey train notes.csv --target y -o other.h5 --member gbt:features=none
    printf 'note\n""\nNA\n' >blank.csv
    covey predict model.h5 blank.csv -o - | tail -n +2 | uniq | wc -l | grep -qx 1
}

test_options_say_what_is_text() {
    untidy_tables label
    fit_and_predict levels 1 train.csv "${quick[@]}" --categorical job
    covey export levels.h5 -o levels.onnx
    sed -i 's/ engineer /_/' train.csv test.csv
    fit_and_predict codes 1 train.csv "${quick[@]}"
    expect_scores codes.h5 test.csv '.rmse > 0.9'
    fit_and_predict forced 1 train.csv "${quick[@]}" --text job
    expect_scores forced.h5 test.csv '.rmse < 0.4'
    expect_refusal 2 'the column "job".*--categorical' covey export forced.h5 -o model.onnx
    expect_refusal 2 'both --ignore and --text' covey train train.csv --target y -o other.h5 --text job --ignore job
}

test_a_few_useful_columns_are_found_among_many() {
    local part
    for part in train:1 test:2; do
        awk -v seed="${part#*:}" "$uniform"'BEGIN { state = 7919 * seed; for (r = 0; r <= 300; r++) { sum = 0
            for (c = 0; c < 1200; c++) { x = int(100 * uniform()); sum += c % 400 == 7 ? x : 0; printf "%s,", r ? x : "x" c }
            print r ? (sum > 148) : "y" } }' >"${part%:*}.csv"
    done
    fit_and_predict model 2 train.csv --preset fast
    expect_scores model.h5 test.csv '.accuracy > 0.85'
}

run_tests
