#!/usr/bin/env bash
# --stack: a second level that is kept only where it helps.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# No average of these can follow the target's curve or its categories.
weak=(--folds 3 --member tree:depth=1 --member tree:depth=2)

test_stackers_mend_weak_members_alike_on_any_ranks() {
    local task plain
    for task in binary multiclass regression; do
        make_tables "$task"
        fit_and_predict plain 1 train.csv "${weak[@]}"
        fit_and_predict one 1 train.csv "${weak[@]}" --stack
        fit_and_predict three 3 train.csv "${weak[@]}" --stack
        cmp one.h5 three.h5
        cmp one.csv three.csv
        expect_json plain.json 'all(.members[]; .level == 0)'
        expect_json three.json '[.members[] | select(.level == 1).weight] | add > 0.5'
        expect_json three.json '[.tasks[].member] == [range(6) | ., ., .]'
        plain=$(covey eval plain.h5 test.csv --json | jq '.log_loss // .rmse')
        expect_scores one.h5 test.csv "(.log_loss // .rmse) < 0.7 * $plain"
        covey info one.h5 --json >info.json
        expect_json info.json '.features | max_by(.importance).name == "a"'
    done
}

test_a_level_that_does_not_help_leaves_the_model_as_it_was() {
    make_tables regression
    awk -F, -v OFS=, '{ print $1, $4, NR == 1 ? "y" : 2 * $1 - $4 }' train.csv >exact.csv
    fit_and_predict plain 1 exact.csv --folds 3 --member linear:penalty=1e-9
    fit_and_predict tried 1 exact.csv --folds 3 --member linear:penalty=1e-9 --stack
    expect_json tried.json '[.members[] | select(.level == 1).weight] == [0, 0, 0, 0]'
    cmp plain.h5 tried.h5
}

test_rows_without_weight_and_tiny_tables_are_stacked() {
    make_tables binary
    awk '{ print $0 "," (NR == 1 ? "w" : NR % 3) }' train.csv >with-weights.csv
    fit_and_predict weighted 2 with-weights.csv "${weak[@]}" --weight w --stack
    expect_scores weighted.h5 test.csv '.auc > 0.95'
    head -n 9 train.csv >few.csv
    fit_and_predict tiny 2 few.csv "${weak[@]}" --stack
    expect_json tiny.json 'any(.members[]; .level == 1)'
}

test_best_implies_it() {
    make_tables binary
    fit_and_predict best 1 train.csv "${weak[@]}" --preset best
    expect_json best.json 'any(.members[]; .level == 1)'
}

test_a_job_that_is_stopped_while_stacking_resumes_to_the_same_model() {
    make_table binary 12000 1 >train.csv
    local job=(train train.csv --target y "${weak[@]}" --stack)
    covey_on 2 "${job[@]}" -o whole.h5
    start_on 2 "${job[@]}" -o model.h5
    await grep -qs 'stacking 4 members' stderr
    kill -TERM "$(<pid.0)"
    if wait $!; then fail "The job did not stop."; fi
    test ! -e model.h5
    expect_status 0 covey "${job[@]}" -o model.h5
    expect_text stderr 'resuming: 6 of 6'
    cmp whole.h5 model.h5
}

# expect_no_stacking REASON TRAIN-OPTION...
expect_no_stacking() {
    expect_status 0 covey train train.csv --target y -o model.h5 --json --stack "${@:2}"
    expect_text stderr "nothing is stacked, since $1"
    expect_json stdout 'all(.members[]; .level == 0)'
}

test_it_needs_folds_and_time() {
    make_tables binary
    expect_no_stacking 'that needs folds' --member tree --folds 1
    expect_no_stacking 'that needs folds' --member tree --valid test.csv
    expect_no_stacking 'that needs folds' --member tree --shard-rows 500
    expect_no_stacking 'that needs folds' --member linear:span=all
    expect_no_stacking --time-limit --member tree --time-limit 0.1s
}

run_tests
