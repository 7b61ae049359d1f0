#!/usr/bin/env bash
# Searching for members: --preset best, and specs with ranges.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

test_ranges_are_searched_alike_on_any_ranks() {
    make_tables regression
    local space=(--folds 3 --member 'gbt:trees=12,rate=0.001..0.4,leaves=2..16,random=0|1,count=2')
    fit_and_predict one 1 train.csv "${space[@]}"
    fit_and_predict three 3 train.csv "${space[@]}"
    cmp one.h5 three.h5
    expect_json one.json '[.members[].member] | unique | length > 12'
    expect_json one.json 'all(.members[].member | capture("rate=(?<r>[^,]*),leaves=(?<l>[0-9]+),random=[01]$") |
        map_values(tonumber); .r >= 0.001 and .r <= 0.4 and .l >= 2 and .l <= 16)'
    expect_json one.json '.score < 0.9 * ([.members[:2][].score] | min)'
}

test_waves_may_mix_tasks_with_members_on_all_ranks() {
    make_tables regression
    local spaces=(--shard-rows 800 --member 'gbt:span=all,trees=2..4' --member 'tree:depth=1..4')
    fit_and_predict one 1 train.csv "${spaces[@]}"
    fit_and_predict two 2 train.csv "${spaces[@]}"
    cmp one.h5 two.h5
}

test_best_first_finishes_the_members_of_default() {
    make_table regression 150 1 >train.csv
    covey_on 2 train train.csv --target y --folds 2 -o default.h5 --json >default.json
    covey_on 2 train train.csv --target y --folds 2 -o best.h5 --json --preset best >best.json
    # shellcheck disable=SC2016 # the variables are jq's
    expect_json best.json '($usual[0].members | map([.member, .score])) as $first |
        (.members[:$first | length] | map([.member, .score])) == $first and
        (.members | length) > 2 * ($first | length) and .score <= $usual[0].score' --slurpfile usual default.json
}

test_a_time_limit_is_spent_on_the_search() {
    make_tables regression
    fit_and_predict model 2 train.csv --folds 2 --time-limit 8 --member gbt:trees=5..20 2>stderr
    expect_text stderr 'searching with'
    expect_json model.json '.members | length > 1'
}

test_a_member_that_the_limit_left_out_comes_before_the_candidates() {
    make_tables regression
    fit_and_predict model 2 train.csv --folds 2 --time-limit 8 --member gbt:trees=5..20 \
        --member linear --member mlp:epochs=100000,patience=0 2>stderr
    expect_text stderr 'leaves time for 2 of the 3 members'
    grep -m 1 'searching with' stderr >first
    expect_text first 'with 1 member in 2 tasks'
}

test_a_range_is_whole_where_the_setting_is() {
    make_tables regression
    fit_and_predict model 1 train.csv --folds 2 --member 'gbt:trees=5,leaves=2..1e2,l2=1..2,count=3'
    expect_json model.json 'any(.members[].member; test("l2=1[.]"))'
}

test_bad_ranges_are_refused() {
    make_tables regression
    local message member
    while IFS=';' read -r message member; do
        expect_refusal 2 "$message" covey train train.csv --target y -o model.h5 --member "$member"
    done <<END
two numbers in order;gbt:leaves=9..3
leaves must be a whole number from 2;gbt:leaves=1..3
list choices;mlp:hidden=8x8..16x16
features must be one of;gbt:features=all|some
span can't be searched;gbt:span=all|table
END
}

run_tests
