#!/usr/bin/env bash
# covey train --update.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

members=(--member 'gbt:trees=80,rate=0.15' --member 'mlp:hidden=16,epochs=10' --member linear)

score_of() {
    covey eval "$1" "${2:-test.csv}" --json 2>/dev/null | jq '.log_loss // .rmse'
}

expect_below() {
    jq --exit-status --null-input "$1 < $2" >/dev/null || fail "Expected $1 below $2."
}

first_model() {
    covey train "$1" --target y -o old.h5 -q "${@:2}" >/dev/null
}

update() {
    covey train "$1" --update old.h5 -o new.h5 --json "${@:2}" >summary.json 2>stderr
}

# A forest without a limit on its leaves knows its rows by heart, so a score on any would show.
test_a_grown_table_is_judged_on_its_new_rows_alone() {
    make_table regression 9000 1 >all.csv
    make_table regression 3000 2 >test.csv
    head -n 7001 all.csv >early.csv
    first_model early.csv --member extra:trees=20 --folds 3
    update all.csv
    # shellcheck disable=SC2016 # for jq
    expect_json summary.json '.folds == 1 and (.update | .table == "grown" and .new_rows == 2000 and .judged_rows > 400
        and .earlier_weight > 0.1 and .earlier_weight < 0.9 and (.earlier_score / $true - 1 | fabs) < 0.12)' --argjson true "$(score_of old.h5)"
    expect_below "$(score_of new.h5)" "$(score_of old.h5)"
    covey_on 3 train all.csv --update old.h5 -o ranks.h5
    cmp new.h5 ranks.h5
    covey import all.csv -o all.h5
    covey train all.h5 --update old.h5 -o imported.h5
    expect_below "$(score_of imported.h5)" "$(score_of old.h5)"
    update all.csv --shard-rows 4000
    expect_json summary.json '.shards == 3 and .update.new_rows == 2000'

    { head -n 1 all.csv; tail -n 2000 all.csv; tail -n +2 early.csv; } >newest-first.csv
    update newest-first.csv
    expect_json summary.json '.update | .table == "grown" and .new_rows == 2000'
    { head -n 1 all.csv; tail -n +2 all.csv | sort; } >sorted.csv
    update sorted.csv
    expect_json summary.json '.update | .table == "retrained" and .earlier_weight == 0'
    sed 2,4000d all.csv >window.csv
    expect_refusal 2 'only a part of the rows' covey train window.csv --update old.h5 -o new.h5
    { cat early.csv; tail -n 50 early.csv; } >copies.csv
    first_model copies.csv --member linear
    sed 2,1000d copies.csv >window.csv
    expect_refusal 2 'only a part of the rows' covey train window.csv --update old.h5 -o new.h5
    { head -n 1 all.csv; tail -n +2 copies.csv | sort; } >sorted.csv
    update sorted.csv
    expect_json summary.json '.update.table == "retrained"'
    expect_refusal 2 'nothing to update' covey train copies.csv --update old.h5 -o new.h5
}

drifted() {
    make_table regression 600 "$1" | awk -F, -v OFS=, -v step="$1" 'NR > 1 { $5 += 0.3 * step * $4 } 1'
}

test_new_rows_alone_follow_a_drift_in_a_model_of_bounded_size() {
    drifted 0 >early.csv
    first_model early.csv "${members[@]}" --quantiles 0.1,0.9 --folds 3
    cp old.h5 model.h5
    local step
    for step in {1..14}; do
        drifted "$step" >portion.csv
        covey train portion.csv --update model.h5 -o model.h5 --folds 3 -q >/dev/null
        drifted $((step + 1)) >test.csv
        expect_below "$(score_of model.h5)" "$(score_of old.h5)"
        expect_below "$(wc -c <model.h5)" "3 * $(wc -c <old.h5)"
    done
    expect_scores model.h5 portion.csv '.quantiles[0].covered < 0.3 and .quantiles[1].covered > 0.7'
    covey info model.h5 --json >info.json
    expect_json info.json '.rows == 9000'
    expect_refusal 2 'nothing to update' covey train portion.csv --update model.h5 -o model.h5
}

test_a_few_new_rows_do_no_harm() {
    make_tables binary
    first_model train.csv "${members[@]}"
    local rows
    for rows in 1 3 30; do
        make_table binary $rows 5 >few.csv
        update few.csv
        expect_below "$(score_of new.h5)" "1.03 * $(score_of old.h5)"
        # shellcheck disable=SC2016 # for jq
        expect_json summary.json '.score == $old' --argjson old "$(covey info old.h5 --json | jq .score)"
    done
}

test_rows_from_one_corner_do_no_harm() {
    make_tables regression
    first_model train.csv --member gbt
    local seed
    for seed in 5 6 7; do
        make_table regression 6000 $seed | awk -F, 'NR == 1 || ($1 > 0.5 && $2 > 0.5)' >corner.csv
        update corner.csv
        expect_text stderr 'has drifted'
        expect_below "$(score_of new.h5)" "1.1 * $(score_of old.h5)"
        mv new.h5 old.h5
    done
}

test_rows_of_one_class_do_no_harm() {
    make_tables binary
    first_model train.csv "${members[@]}"
    make_table binary 200 5 | awk -F, 'NR == 2 { class = $5 } NR == 1 || $5 == class' >one.csv
    update one.csv
    expect_below "$(score_of new.h5)" "1.15 * $(score_of old.h5)"
}

test_a_target_in_other_units_is_followed_with_a_warning() {
    make_tables regression
    first_model train.csv --member gbt
    make_table regression 800 5 | awk -F, -v OFS=, 'NR > 1 { $5 /= 100 } 1' >small.csv
    update small.csv
    expect_text stderr 'same units'
    expect_below "$(score_of new.h5 small.csv)" "$(score_of old.h5) / 50"
}

test_fresh_rows_that_repeat_are_new() {
    coarse() {
        make_table binary "$@" | awk -F, -v OFS=, 'NR > 1 { $1 = int($1); $2 = int($2); $4 = 0 } 1'
    }
    coarse 2000 1 >early.csv
    coarse 500 2 >later.csv
    first_model early.csv --member gbt:trees=30
    update later.csv
    expect_json summary.json '.update.table == "new rows"'
}

# later_rows TASK ROWS SEED: the new level "gold" always has the new class "jackpot", which sorts
# between the earlier ones. The column `code` has enough levels for generated features.
later_rows() {
    make_table "$@" | awk -F, -v OFS=, -v later=$(($3 > 1)) '{ print $0, NR == 1 ? "code" : "c" NR % (40 + 20 * later) }' |
        awk -F, -v OFS=, -v later=$(($3 > 1)) 'later && NR % 5 == 0 { $3 = "gold"; $5 = "jackpot" } 1'
}

test_new_levels_and_classes_work_everywhere() {
    local task table mode
    for task in binary multiclass; do
        later_rows $task 1500 1 >early.csv
        later_rows $task 500 2 >later.csv
        later_rows $task 500 3 >test.csv
        tail -n +2 later.csv | cat early.csv - >grown.csv
        first_model early.csv "${small_ensemble[@]}" --member 'mlp:hidden=256,epochs=5'
        for table in grown later; do
            update $table.csv --member gbt
            expect_json summary.json '.update.earlier_weight > 0'
            # shellcheck disable=SC2016 # for jq
            expect_scores new.h5 test.csv '(.classes | index("jackpot")) as $k | .accuracy > 0.85 and .confusion[$k][$k] == 100'
        done
        expect_status 0 covey predict new.h5 test.csv -o out.csv
        ! grep 'not among the levels' stderr || fail "The new levels are unknown."
        for mode in model coded; do
            covey_on 2 predict new.h5 test.csv -o $mode.csv --mode $mode
            cmp out.csv $mode.csv
        done
        head -n 4 test.csv >rows.csv
        covey explain new.h5 rows.csv -o explained.csv
        covey export new.h5 -o new.onnx
        [[ -z ${ONNX_PYTHON:-} ]] || ! "$ONNX_PYTHON" -c 'import onnxruntime' ||
            limited "$ONNX_PYTHON" "$COVEY_SOURCE/tests/support/run-onnx.py" new.onnx test.csv out.csv
        grep -E '^a|jackpot' later.csv >only.csv
        expect_refusal 2 'rows of only 0 of the' covey train only.csv --update old.h5 -o new.h5
    done
}

test_settings_carry_over() {
    with_roles() {
        make_table regression 800 "$1" | awk -v seed="$1" '{ print $0 "," (NR == 1 ? "w,g,note" : 1 + NR % 3 ",g" seed NR % 50 ",word " NR) }'
    }
    with_roles 1 >early.csv
    with_roles 2 >later.csv
    first_model early.csv --member gbt --weight w --group g --monotone b:+ --text note --metric mae --loss absolute
    update later.csv
    expect_json summary.json '.metric == "mae" and .update.earlier_weight < 0.9'
    seq -3 0.05 3 | sed -e '1i b,a,colour,noise,note' -e 's/$/,0,red,0,word/' >line.csv
    covey predict new.h5 line.csv -o - | awk -F, 'NR > 2 && $1 < last { exit 1 } { last = $1 }'
    cut -d, -f1-5,7- later.csv >unweighted.csv
    expect_refusal 2 'no column "w"' covey train unweighted.csv --update old.h5 -o new.h5
    expect_refusal 2 'takes --target from the earlier' covey train later.csv --update old.h5 -o new.h5 --target a

    first_model early.csv --member gbt --time noise
    update later.csv
    expect_json summary.json '.update.judged_rows | . > 120 and . < 200'
    local day
    for day in 100 101; do
        with_roles $day | awk -F, -v OFS=, -v day=$day 'NR > 1 { $4 = day } 1' >later.csv
        update later.csv
        expect_json summary.json '.update.judged_rows > 50'
        mv new.h5 old.h5
    done
}

test_a_stacked_model_of_the_first_release() {
    make_table regression 100 4 | sed '1s/$/,day/; 2,$s/$/,2024-06-01/' >later.csv
    cp "$COVEY_SOURCE/tests/formats/model-1-stacked.h5" old.h5
    update later.csv --member gbt
    expect_text stderr 'stackers are dropped'
    expect_json summary.json '.update.table == "new rows"'
    expect_below "$(score_of new.h5 later.csv)" "$(score_of old.h5 later.csv)"
}

run_tests
