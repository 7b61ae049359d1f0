#!/usr/bin/env bash
# --mode auto, and the plan that shows its reasoning.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# make_job ROWS: on two or three ranks, 12,000 rows are long enough to be measured for.
make_job() {
    make_table regression 200 1 >train.csv
    make_table regression "$1" 2 >test.csv
    covey train train.csv --target y -o model.h5 --folds 1 --quiet --no-history \
        --member 'mlp:hidden=512x512,epochs=1,count=4'
}

test_a_short_job_is_not_measured_for() {
    make_job 50
    covey_on 2 predict model.h5 test.csv -o out.csv --json >auto.json
    expect_json auto.json '.mode == "data" and (.predicted_seconds | length) == 3'
    expect_json auto.json '.choice | (.measured | not) and .probe_seconds == 0'
}

test_a_long_job_is_measured_for_and_gives_the_output_of_one_rank() {
    make_job 12000
    covey predict model.h5 test.csv -o alone.csv --json >alone.json
    expect_json alone.json '.mode == "data" and (.choice.measured | not)'
    covey_on 2 predict model.h5 test.csv -o out.csv --threads 1 --json >auto.json
    cmp alone.csv out.csv
    expect_json auto.json '.choice.measured and .predicted_seconds[.mode] > .choice.read_seconds'
    expect_json auto.json '.choice.rank_speeds | length == 2 and (.[0].cores | . > 0 and . <= 1)'
}

# An unused column of long text keeps the root reading until the rank has been stopped.
test_probes_go_on_without_a_frozen_rank() {
    make_job 1000
    head -n 1 test.csv | sed 's/$/,padding/' | gzip >slow.csv.gz
    tail -n +2 test.csv | sed "s/\$/,$(printf 'x%.0s' {1..20000})/" | gzip >rows.gz
    for _ in {1..12}; do cat rows.gz; done >>slow.csv.gz
    start_on 3 predict model.h5 slow.csv.gz -o out.csv --threads 1 --json
    await compgen -G '*.rows.scratch*'
    freeze pid.2
    await test -s out.csv
    kill -CONT "$(<pid.2)"
    wait $!
    [[ $(wc -l <out.csv) == 12001 ]] || fail "Rows are missing."
    expect_json stdout '.choice.measured and .choice.rank_speeds[2].cores == 0'
}

test_a_plan_shows_each_mode() {
    make_job 3000
    covey plan --predict model.h5 test.csv --ranks 4 --json >plan.json
    expect_json plan.json '.rows == 3000 and .seconds == .predicted_seconds[.mode]'
    # shellcheck disable=SC2016 # for jq
    expect_json plan.json '.choice | .read_seconds as $read | all(.modes[];
        ((.estimate_seconds | add) * .correction + $read) / .seconds - 1 | fabs < 1e-9)'
    covey plan --predict model.h5 test.csv --ranks 4 >plan.txt
    expect_text plan.txt '^coded +[0-9.]+ s '
    expect_text plan.txt '^Best: --mode (data|model), in about .*: .+\.$'
    expect_refusal 2 'say what to plan' covey plan --predict model.h5 --ranks 2
    expect_refusal 2 'test.csv' covey plan --predict test.csv model.h5 --ranks 2
}

test_the_memory_that_a_plan_shows_is_enough() {
    make_job 50
    covey plan --predict model.h5 test.csv --ranks 2 >plan.txt
    local mode
    for mode in data model coded; do
        covey_on 2 predict model.h5 test.csv -o out.csv --threads 1 --mode "$mode" \
            --memory "$(awk -v mode="$mode" '$1 == mode { print $NF }' plan.txt)"
    done
}

test_a_model_that_no_rank_can_hold_is_divided() {
    make_job 50
    covey plan --predict model.h5 test.csv --ranks 2 --json >roomy.json
    local limit
    limit=$(jq '.choice.modes[0].memory_bytes - 1' roomy.json)
    covey plan --predict model.h5 test.csv --ranks 2 --memory "$limit" --json >plan.json
    expect_json plan.json '.mode == "model" and [.choice.modes[].fits] == [false, true, false]'
    for ranks in 1 2; do
        covey_on "$ranks" predict model.h5 test.csv -o out.csv --threads 1 --memory "$limit" \
            --json >auto.json
        expect_json auto.json '.mode == "model"'
    done
}

run_tests
