#!/usr/bin/env bash
# Members with span=all give the one-rank model on any ranks, frozen ones included.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

linear=linear:span=all
plain=linear:tolerance=0,iterations=2000
mlp=mlp:span=all,hidden=16x16,epochs=4,batch=64
long_mlp=mlp:span=all,hidden=256x256,epochs=60,batch=500,patience=0,rate=0.002 # time for a signal

# expect_close A.csv B.csv BOUND: the last column, a value or a probability, agrees in every row.
expect_close() {
    paste -d, "$1" "$2" | awk -F, -v bound="$3" -v pair="$1 and $2" '
        NR > 1 { gap = $(NF / 2) - $NF; if (gap < 0) gap = -gap; if (gap > worst) worst = gap }
        END { printf "%s differ by up to %g\n", pair, worst; exit !(NR > 1 && worst <= bound) }'
}

# expect_like_score A.json B.json
expect_like_score() {
    # shellcheck disable=SC2016 # for jq
    expect_json "$2" '.score / $one[0].score - 1 | fabs < 0.005' --slurpfile one "$1"
}

# train_frozen NAME RANKS FROZEN-RANKS [TRAIN-OPTION...]: freezes them once distributed training has begun.
train_frozen() {
    local rank
    rm -f stderr
    start_on "$2" train train.csv --target y -o "$1.h5" --json "${@:4}"
    await grep -qs 'and all ranks' stderr
    sleep 0.05
    for rank in $3; do
        freeze "pid.$rank"
    done
    wait $!
    mv stdout "$1.json"
    covey predict "$1.h5" test.csv -o "$1.csv"
    for rank in $3; do
        expect_json "$1.json" ".not_waited_for | index($rank)"
        expect_text stderr "rank $rank.* does not answer"
    done
}

test_linear_models_on_any_ranks() {
    local trial task ranks tolerate
    for trial in 'regression 2 1' 'regression 5 2' 'binary 3 1' 'multiclass 4 0' 'multiclass 5 1'; do
        read -r task ranks tolerate <<<"$trial"
        make_tables "$task"
        fit_and_predict plain 1 train.csv --member "$plain" --folds 1
        fit_and_predict coded "$ranks" train.csv --member "$linear" --folds 1 --tolerate "$tolerate"
        expect_close plain.csv coded.csv 1e-4
    done
}

test_networks_on_any_ranks() {
    make_tables multiclass
    fit_and_predict on1 1 train.csv --member "$mlp"
    expect_scores on1.h5 test.csv '.accuracy > 0.75'
    local ranks
    for ranks in 2 3 4 5; do
        covey_on "$ranks" train train.csv --target y -o model.h5 --json --member "$mlp" >coded.json
        expect_like_score on1.json coded.json
    done
}

test_all_shards_and_weights_count() {
    make_tables regression
    awk -F, '{ print $0 "," (NR == 1 ? "w" : NR % 7 == 0 ? 0 : $2 > 0 ? 9 : 1) }' train.csv >weighted.csv
    fit_and_predict plain 1 weighted.csv --member "$plain" --folds 1 --weight w
    fit_and_predict unweighted 1 train.csv --member "$plain" --folds 1
    expect_status 1 expect_close plain.csv unweighted.csv 0.01
    local solver
    for solver in lbfgs cholesky; do
        fit_and_predict "$solver" 3 weighted.csv --member "$linear,solver=$solver" --folds 1 \
            --weight w --shard-rows 400
        expect_json "$solver.json" '.shards == 4 and (.members | length) == 1 and .score == null'
        expect_close plain.csv "$solver.csv" 1e-4
    done
}

test_cholesky_equals_converged_lbfgs() {
    make_tables regression
    fit_and_predict lbfgs 1 train.csv --member "$linear,penalty=50,tolerance=0"
    local ranks
    for ranks in 1 4 5; do
        fit_and_predict exact "$ranks" train.csv --member "$linear,penalty=50,solver=cholesky"
        expect_close lbfgs.csv exact.csv 2e-6
    done
}

test_they_join_trees_through_the_hold_out() {
    make_tables regression
    local members=(--member "$linear" --member gbt:trees=30 --member "$mlp,count=2")
    fit_and_predict mixed 3 train.csv "${members[@]}" --shard-rows 800
    expect_json mixed.json '[.members[].shard] == [0, 1, null, null, null] and (.tasks | length) == 5'
    expect_json mixed.json '.score <= ([.members[].score] | min) and .members[3].score != .members[4].score'
    expect_scores mixed.h5 test.csv '.r2 > 0.85'

    fit_and_predict sampled 2 train.csv --member "$linear" --member gbt:trees=30
    expect_json sampled.json '.shards == 1 and .folds == 1 and .score > 0'
    fit_and_predict plain 1 train.csv --member "$plain" --valid test.csv
    fit_and_predict supplied 2 train.csv --member "$linear" --valid test.csv
    expect_close plain.csv supplied.csv 1e-4
    expect_like_score plain.json supplied.json
}

test_tiny_tables() {
    printf 'x,y\n1,2.5\n2,4.5\n3,6.25\n' | tee train.csv >test.csv
    fit_and_predict plain 1 train.csv --member "$plain" --folds 1
    fit_and_predict coded 5 train.csv --member "$linear" --member "$linear,solver=cholesky" --folds 1
    expect_close plain.csv coded.csv 1e-4
    fit_and_predict network 5 train.csv --member "$mlp"
}

# Several members, so that the ranks are frozen with most of the work still to come.
test_a_frozen_rank_is_decoded_around() {
    make_tables multiclass
    local member=$linear,count=40
    fit_and_predict one 1 train.csv --member "$member"
    train_frozen frozen 4 1 --member "$member"
    expect_close one.csv frozen.csv 1e-4
    expect_json frozen.json '.decoded_blocks > 0 and .recomputed_blocks == 0'
}

test_a_frozen_rank_leaves_the_network_its_score() {
    make_tables binary
    local member=$long_mlp
    fit_and_predict one 1 train.csv --member "$member"
    train_frozen frozen 5 1 --member "$member" # of the first team, or nothing needs decoding
    expect_like_score one.json frozen.json
    expect_json frozen.json '.decoded_blocks > 0 and .recomputed_blocks == 0'
}

test_too_many_stragglers_are_reported_and_outlasted() {
    make_tables regression
    local members=(--member "$long_mlp" --member "$linear")
    fit_and_predict one 1 train.csv "${members[@]}"
    train_frozen frozen 3 '1 2' "${members[@]}" --tolerate 0
    expect_text stderr 'warning: .* far behind.*A larger --tolerate'
    expect_json frozen.json '.recomputed_blocks > 0'
    expect_like_score one.json frozen.json
    expect_json frozen.json ".members[1].score - $(jq '.members[1].score' one.json) | fabs < 1e-6"
}

test_cholesky_waits_for_a_frozen_rank_and_says_so() {
    make_tables regression
    local job=(train train.csv --target y --member "$long_mlp" --member "$linear,solver=cholesky" --json)
    covey "${job[@]}" -o one.h5 >one.json
    start_on 3 "${job[@]}" -o model.h5
    await grep -qs 'and all ranks' stderr
    freeze pid.2
    await grep -qs 'waiting for rank 2' stderr
    kill -CONT "$(<pid.2)"
    wait $!
    expect_json stdout ".members[1].score - $(jq '.members[1].score' one.json) | fabs < 1e-6"
}

test_refusals() {
    make_tables binary
    local job=(train train.csv --target y -o model.h5)
    expect_refusal 2 "forest can't span all ranks" covey_on 2 "${job[@]}" --member forest:span=all
    expect_refusal 2 'cholesky is for regression' covey_on 2 "${job[@]}" --member "$linear,solver=cholesky"
    expect_refusal 2 'Add span=all' covey train train.csv --target a -o model.h5 --member linear:solver=cholesky
    expect_refusal 2 'at most 1\.' covey_on 2 "${job[@]}" --member "$mlp" --tolerate 2
    [[ ! -e model.h5 ]]
}

run_tests
