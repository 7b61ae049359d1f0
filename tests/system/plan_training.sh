#!/usr/bin/env bash
# Planning training jobs through the command. bench/plans.py checks the times against real ones.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

job=(plan train.csv --target y --no-history)
alike=(--folds 4 --member 'mlp:hidden=512x512,epochs=500,patience=0,count=2')

test_the_plan_is_of_the_job_that_would_run_and_leaves_no_files() {
    make_table binary 1500 1 >train.csv
    echo precious >model.h5
    covey "${job[@]}" "${small_ensemble[@]}" --ranks 3 -o model.h5 --json >plan.json
    [[ $(ls -A) == $'model.h5\nplan.json\ntrain.csv' && $(<model.h5) == precious ]]
    expect_json plan.json '.member_count == 6 and .task_count == 18 and .rows == 1500'
    expect_json plan.json '.low_seconds < .seconds and .seconds < .high_seconds'
    expect_json plan.json '((.phase_seconds | add) - .seconds | fabs) < 1e-6'
    expect_json plan.json '[.scaling[].ranks] == [1, 2, 3, 4, 8, 16, 32]'
    expect_json plan.json '.root_memory_bytes > .memory_bytes'
}

test_ranks_stop_helping_once_every_task_has_a_thread() {
    make_table regression 1500 1 >train.csv
    covey "${job[@]}" "${alike[@]}" --ranks 100000 --json >plan.json
    expect_json plan.json '.enough_ranks == 8 and .scaling[-1].ranks == 100000'
    expect_json plan.json '.scaling[0].seconds > 4 * .seconds'
    covey "${job[@]}" "${alike[@]}" --ranks 1 --threads 4 --json >threads.json
    # shellcheck disable=SC2016 # for jq
    expect_json threads.json '.enough_ranks == 2 and .memory_bytes > $single[0].memory_bytes' \
        --slurpfile single plan.json
}

test_the_request_to_slurm_covers_the_interval() {
    make_table regression 1500 1 >train.csv
    covey "${job[@]}" "${alike[@]}" --ranks 2 --threads 3 >plan.txt
    expect_text plan.txt '^#SBATCH --ntasks=2$'
    expect_text plan.txt '^#SBATCH --cpus-per-task=3$'
    expect_text plan.txt '^#SBATCH --mem-per-cpu=[0-9]+M$'
    covey "${job[@]}" "${alike[@]}" --ranks 1 --json >plan.json
    expect_json plan.json '(.sbatch[-1] | split("=")[1] | split(":") | map(tonumber)
        | .[0] * 3600 + .[1] * 60) > .high_seconds'
}

test_shards_distributed_members_and_time_limits_are_planned() {
    make_table regression 1500 1 >train.csv
    covey "${job[@]}" --member tree --shard-rows 500 --ranks 2 --json >plan.json
    expect_json plan.json '.task_count == 3'
    covey "${job[@]}" --member mlp:span=all,hidden=512x512,epochs=500 --ranks 16 --json >plan.json
    expect_json plan.json '.seconds < .scaling[0].seconds / 2'
    covey "${job[@]}" "${alike[@]}" --ranks 1 --time-limit 3 --json >plan.json
    expect_json plan.json '.seconds == 3 and .high_seconds == 3'
}

test_bad_plans_are_refused() {
    make_table regression 100 1 >train.csv
    expect_refusal 2 '--ranks' covey "${job[@]}"
    expect_refusal 2 '--target' covey plan train.csv --ranks 2
    expect_refusal 2 'either a table' covey plan --ranks 2
    expect_refusal 2 'either a table' covey "${job[@]}" --ranks 2 --matmul 10x10x10
    expect_refusal 2 'absent.csv' covey plan absent.csv --target y --ranks 2
}

run_tests
