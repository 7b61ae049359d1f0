#!/usr/bin/env bash
# covey compact.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

score_of() {
    covey eval "$1" test.csv --json | jq '.log_loss // .rmse'
}

# distil [TRAIN-OPTION...]: from 300 rows without their target, since that is quick.
distil() {
    covey train train.csv --target y -o model.h5 -q "$@" >/dev/null
    head -n 301 train.csv | sed 's/,[^,]*$//' >rows.csv
    covey compact model.h5 rows.csv -o small.h5 --valid test.csv --json >summary.json
    # shellcheck disable=SC2016 # for jq
    expect_json summary.json '.ensemble.score == $before and .compact.score == $after and .compact.bytes == $bytes' \
        --argjson before "$(score_of model.h5)" --argjson after "$(score_of small.h5)" --argjson bytes "$(wc -c <small.h5)"
}

# A network's training amplifies the processor's rounding, which the margin allows for.
test_a_tenth_of_the_size_follows_the_ensemble_in_every_task() {
    local task
    for task in binary multiclass regression; do
        make_tables $task
        distil --member gbt:trees=300,patience=0,rate=0.02 --member forest:trees=50
        expect_json summary.json '.compact.bytes < 0.1 * .ensemble.bytes and .compact.score < 1.25 * .ensemble.score'
    done
    covey compact model.h5 rows.csv -o again.h5 --valid test.csv --threads 1
    cmp small.h5 again.h5
    covey explain small.h5 test.csv -o explained.csv
    covey export small.h5 -o small.onnx
    covey compact model.h5 rows.csv -o again.h5 --json >estimate.json
    expect_json estimate.json '.is_estimate and .compact.score > .ensemble.score and .compact.score < 1.2 * .ensemble.score'
}

test_it_keeps_text_and_generated_features() {
    untidy_tables text
    distil --member gbt:trees=400,patience=0,rate=0.02
    expect_json summary.json '.compact.score < 1.15 * .ensemble.score'
    covey explain small.h5 test.csv -o explained.csv
}

test_it_keeps_directions_and_quantiles() {
    make_tables regression
    distil --member gbt:trees=400,patience=0 --monotone b:+ --quantiles 0.1,0.9
    expect_scores small.h5 test.csv '.quantiles[1].covered - .quantiles[0].covered | . > 0.65 and . < 0.92'
    seq -3 0.05 3 | sed -e '1i b,a,colour,noise' -e 's/$/,0,red,0/' >line.csv
    covey predict small.h5 line.csv -o - | awk -F, 'NR > 2 && $1 < last { exit 1 } { last = $1 }'
}

test_refusals_lose_nothing() {
    make_tables binary
    covey train train.csv --target y -o model.h5 --member tree:depth=2
    cp model.h5 before.h5
    head -n 61 train.csv >some.csv
    head -n 9 train.csv >few.csv
    cut -d, -f2- train.csv >narrow.csv
    expect_refusal 2 'model.h5' covey compact model.h5 train.csv -o model.h5
    expect_refusal 2 'test.csv' covey compact model.h5 train.csv -o test.csv
    expect_refusal 2 'has 8 rows' covey compact model.h5 few.csv -o small.h5
    expect_refusal 2 'no column "a"' covey compact model.h5 narrow.csv -o small.h5
    expect_refusal 2 'as small already' covey compact model.h5 some.csv -o small.h5
    cmp model.h5 before.h5
    ! compgen -G 'small*' || fail "It left a file."
}

run_tests
