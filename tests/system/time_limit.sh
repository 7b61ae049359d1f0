#!/usr/bin/env bash
# --time-limit and the history. The members here would train for hours, so a job that ends before
# the tests' time-out has kept to its limit; bench/time_limit.py measures how closely.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

train=(train train.csv --target y -o model.h5 --json)

test_an_endless_member_is_cut_short_and_still_learns() {
    make_tables binary
    local member
    for member in gbt:trees=100000,patience=0,rate=0.01,leaves=8 forest:trees=100000 \
        mlp:epochs=100000,patience=0,hidden=16 mlp:span=all,epochs=100000,patience=0,hidden=16; do
        time_limit=30 covey_on 2 "${train[@]}" --folds 2 --member "$member" --time-limit 1.5s \
            >summary.json
        expect_json summary.json 'all(.tasks[]; .cut_short and .rounds >= 1)'
        expect_scores model.h5 test.csv '.auc > 0.6'
    done
}

test_an_endless_member_gets_a_shard_on_every_rank() {
    make_tables binary
    time_limit=30 covey_on 3 "${train[@]}" --shard-rows 400 --threads 1 --time-limit 1.5s \
        --member mlp:epochs=100000,patience=0,hidden=16 >summary.json
    expect_json summary.json '[.members[].shard] == [0, 1, 2]'
}

test_an_endless_member_does_not_starve_short_ones() {
    make_tables binary
    time_limit=30 covey_on 2 "${train[@]}" --shard-rows 400 --threads 1 --time-limit 3s \
        --member mlp:epochs=100000,patience=0 --member linear --schedule fifo >summary.json
    expect_json summary.json '[.tasks[] | select(.kind == "linear") | .cut_short] | unique == [false]'
}

test_members_that_do_not_fit_are_left_out() {
    make_tables regression
    time_limit=30 covey "${train[@]}" --member linear --time-limit 10 \
        --member mlp:epochs=100000,patience=0 --member tree:depth=3 >summary.json 2>stderr
    expect_json summary.json '[.members[].kind] == ["linear", "tree"]'
    expect_text stderr 'leaves time for 2 of the 3 members'
}

test_a_limit_that_has_passed_still_gives_a_model() {
    make_tables multiclass
    covey_on 2 "${train[@]}" --time-limit 0.001 >summary.json
    expect_json summary.json '.members | length == 1'
    expect_scores model.h5 test.csv '.rows == 500'
}

test_a_fit_that_costs_next_to_nothing_ends_even_when_it_starts_late() {
    make_table binary 200 1 >train.csv
    covey "${train[@]}" --member linear --folds 2 --time-limit 0.001 >summary.json
    expect_json summary.json '[.tasks[].cut_short] == [false, false]'
}

test_an_ample_limit_the_schedule_and_the_history_change_nothing() {
    make_tables binary
    covey "${train[@]}" "${small_ensemble[@]}" --no-history >summary.json
    expect_json summary.json 'all(.tasks[]; .predicted_seconds > 0)'
    mv model.h5 plain.h5
    covey_on 2 "${train[@]}" "${small_ensemble[@]}" --time-limit 1h --history past >summary.json
    cmp model.h5 plain.h5
    covey_on 2 "${train[@]}" "${small_ensemble[@]}" --schedule fifo --history past >summary.json
    cmp model.h5 plain.h5
}

run_tests
