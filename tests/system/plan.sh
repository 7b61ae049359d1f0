#!/usr/bin/env bash
# Planning matrix products through the command.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

product=(plan --matmul 8192x4096x8192 --ranks 12)

test_every_code_is_rated_and_healthy_ranks_get_none() {
    covey "${product[@]}" --transfer-rate 10G --json >plan.json
    expect_json plan.json '[.candidates[].code] | unique | length == 6'
    expect_json plan.json '.code == "none" and .machine_seconds > .seconds and .seconds > 0'
    expect_json plan.json 'all(.candidates[]; .code == "none" or .results_needed <= 11)'
    [[ $(ls) == plan.json ]]
}

test_the_memory_limit_decides() {
    covey "${product[@]}" --memory 300M --json >plan.json
    expect_json plan.json '.memory_bytes <= 300 * 1048576 and any(.candidates[]; .fits | not)'
    expect_refusal 2 'least memory that any needs is [0-9]+M' covey "${product[@]}" --memory 1M
}

test_bad_plans_are_refused() {
    expect_refusal 2 'must be MxNxK' covey plan --matmul 10x10 --ranks 2
    expect_refusal 2 '--ranks' covey plan --matmul 10x10x10
    expect_refusal 2 'at most 11' covey "${product[@]}" --tolerate 12
    expect_refusal 2 'uniform:A,B' covey "${product[@]}" --workers uniform:3,1
}

run_tests
