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
