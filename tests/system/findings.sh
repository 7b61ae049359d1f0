#!/usr/bin/env bash
# Ranks that are slowed from outside, on a real Slurm with two switches, are found and placed.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/slowed-jobs.sh
source "$COVEY_SOURCE/tests/support/slowed-jobs.sh"

need_tools python3
enter_slurm

# Slower than in the benchmark, since a busy machine takes most from the ranks that are not slowed.
slow_share=0.03

# expect_verdict train|matmul PLACE
expect_verdict() {
    prepare "$1"
    run_capped "$1" "$(shares_with_slow "$2")"
    [[ $(blamed_places) == "${truth_at[$2]}" ]] ||
        fail "Expected '${truth_at[$2]}' in: $(cat report.json)"
}

test_a_slow_rank_of_a_product() {
    expect_verdict matmul rank
}

test_a_slow_node_in_training() {
    expect_verdict train node
    expect_json report.json 'any(.findings[]; .text | endswith("try --exclude=node2"))'
}

test_a_slow_switch_in_training() {
    expect_verdict train switch
    expect_json report.json 'any(.findings[]; .text | startswith("all nodes under right ran"))'
}

# Every round waits for the slow rank, so it costs far more than its eighth of the threads' time.
test_a_slow_rank_in_rounds_is_blamed_and_not_those_that_wait_for_it() {
    make_table multiclass 16000 1 >train.csv
    run_on_slurm "$(shares_with_slow rank)" "$COVEY" train train.csv --target y -o model.h5 \
        --no-history --folds 1 --tolerate 0 --threads 1 --trace job.trace.h5 \
        --member mlp:span=all,hidden=512x512,batch=16000,epochs=15,patience=0
    [[ $(blamed_places) == "${truth_at[rank]}" ]] || fail "Expected rank 5 in: $(cat report.json)"
    expect_json report.json '.findings[] | select(.kind == "slow_rank")
        | .cost_seconds > (.until_seconds - .from_seconds) / 4'
}

test_eight_ranks_that_compete_for_one_core_are_oversubscribed_and_not_slow() {
    local cores
    cores=$(taskset --cpu-list --pid "$BASHPID")
    cores=${cores##* }
    prepare train
    printf '#!/bin/sh\nexec taskset --cpu-list %s "%s" "$@"\n' "${cores%%[,-]*}" "$COVEY" >pinned
    chmod +x pinned
    COVEY=$PWD/pinned run_capped train 1
    [[ -z $(blamed_places) ]] || fail "Expected no blame in: $(cat report.json)"
    expect_json report.json 'any(.findings[]; .kind == "oversubscribed")'
}

run_tests
