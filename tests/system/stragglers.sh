#!/usr/bin/env bash
# Training beside a rank that stops or crawls in the middle of a task.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# A fit lasts about a second, so that most of it is left when a busy shell gets to its signal.
job=(train train.csv --target y --folds 2 --member 'gbt:trees=6000,patience=0' --threads 1
    --no-history --json)

# start_and_await_rank_1 [TRAIN-OPTION...]
start_and_await_rank_1() {
    make_table regression 20000 1 >train.csv
    covey_on 2 "${job[@]}" -o healthy.h5 >healthy.json
    start_on 2 "${job[@]}" -o model.h5 "$@"
    await is_computing pid.1
}

expect_rank_0_did_it_all() {
    wait "$!"
    expect_json stdout '.not_waited_for == [1] and all(.tasks[]; .rank == 0)'
    cmp healthy.h5 model.h5
}

test_a_stopped_ranks_task_moves_even_under_fifo() {
    start_and_await_rank_1 --schedule fifo
    kill -STOP "$(<pid.1)"
    expect_rank_0_did_it_all
    expect_text stderr 'rank 1 .*does not answer'
}

# Only its progress gives it away.
test_a_crawling_ranks_task_gets_a_backup() {
    start_and_await_rank_1
    until [[ -e model.h5 ]]; do
        crawl pid.1 0.4 || break
    done
    expect_rank_0_did_it_all
    [[ $(<stderr) != *'does not answer'* ]]
}

run_tests
