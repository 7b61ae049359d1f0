#!/usr/bin/env bash
# Boosting and networks that learn from all shards have the same bytes, whatever befalls the ranks.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/journal.sh
source "$COVEY_SOURCE/tests/support/journal.sh"

# Some thousands of steps, which leaves time for signals. The rows give each of four ranks several
# times the work that is_computing waits for, on a fast processor and after a checkpoint too.
long_job=(train table.h5 --target y --no-history --threads 1
    --member 'gbt:span=all,trees=250,leaves=24,patience=0')

prepare_long_job() {
    make_table multiclass 160000 1 >table.csv
    covey import table.csv -o table.h5 --shard-rows 20000
    covey "${long_job[@]}" -o expected.h5
}

# start_long_job RANKS [OPTION...]: returns once the last rank has taken some steps.
start_long_job() {
    rm -f pid.* stderr
    start_on "$1" "${long_job[@]}" -o model.h5 --json "${@:2}"
    await is_computing "pid.$(($1 - 1))"
}

test_any_ranks_and_threads_give_the_same_bytes() {
    local trial task floor ranks job
    for trial in 'regression .r2>0.93' 'binary .accuracy>0.9' 'multiclass .accuracy>0.85'; do
        read -r task floor <<<"$trial"
        make_tables "$task"
        awk -F, '{ print $0 "," (NR == 1 ? "w" : NR % 7 == 0 ? 0 : $2 > 0 ? 3 : 1) }' train.csv >weighted.csv
        job=(train weighted.csv --target y --weight w --shard-rows 200
            --member 'gbt:span=all,rate=0.3,patience=5,leaves=12,rows=0.9')
        covey "${job[@]}" -o one.h5 --threads 1 --json >one.json
        expect_json one.json '.shards == 8 and [.members[].shard] == [null] and .tasks[0].rounds < 200'
        expect_scores one.h5 test.csv "$floor"
        for ranks in 2 3 7; do
            covey_on "$ranks" "${job[@]}" -o model.h5 --threads $((ranks % 3 + 1))
            cmp one.h5 model.h5
        done
    done
}

test_one_task_gives_the_model_of_all_ranks() {
    make_tables multiclass
    fit_and_predict all 3 train.csv --shard-rows 400 --folds 1 --member gbt:span=all,trees=20
    fit_and_predict task 1 train.csv --shard-rows 400 --folds 1 --member gbt:span=table,trees=20
    cmp all.csv task.csv
}

test_tiny_tables() {
    printf 'x,y\n1,2.5\n2,4.5\n3,6.25\n' | tee train.csv >test.csv
    local member=trees=60,rate=0.5,min_leaf=1,l2=0
    fit_and_predict fitted 5 train.csv --shard-rows 1 --folds 1 --member "gbt:span=all,$member"
    expect_scores fitted.h5 test.csv '.rmse < 1e-4'
    fit_and_predict preset 2 train.csv --shard-rows 1 --preset fast
    fit_and_predict unsampled 2 train.csv --folds 1 --member gbt:span=all,trees=3,rows=0.001
}

test_frozen_ranks_cost_nothing_but_time() {
    prepare_long_job
    start_long_job 4
    freeze pid.1
    freeze pid.3
    wait $!
    cmp expected.h5 model.h5
    expect_json stdout '(.not_waited_for | index(1) and index(3)) and .recomputed_blocks > 0'
}

test_a_rank_that_keeps_pausing_costs_nothing_but_time() {
    prepare_long_job
    start_long_job 3 --tolerate 0
    for _ in 1 2 3; do
        kill -STOP "$(<pid.2)" 2>/dev/null || break
        sleep 0.7
        kill -CONT "$(<pid.2)" 2>/dev/null || break
        sleep 0.5
    done
    wait $!
    cmp expected.h5 model.h5
}

# The root stands still for longer than the time between two checkpoints.
await_checkpoint() {
    freeze pid.0
    sleep 1.1
    kill -CONT "$(<pid.0)"
    await holds_fits model.h5.journal "$1"
}

test_a_killed_job_resumes_from_its_checkpoint_on_other_ranks() {
    prepare_long_job
    start_long_job 3
    await_checkpoint 1
    kill -KILL "$(<pid.0)" "$(<pid.1)"
    if wait $!; then fail "The job ended before the kill."; fi
    local status=0 kept
    kept=$(journalled_fits model.h5.journal | wc -l)
    start_long_job 4
    kill -TERM "$(<pid.2)"
    wait $! || status=$?
    ((status == 75)) || fail "Status $status: $(<stderr)"
    expect_text stderr 'and the latest checkpoint. To resume'
    holds_fits model.h5.journal "$kept"

    covey_on 2 "${long_job[@]}" -o model.h5 2>stderr
    expect_text stderr 'resuming gbt:span=all.* from its checkpoint'
    cmp expected.h5 model.h5
    [[ $(echo model.*) == 'model.h5 model.trace.h5' ]] || fail "Left behind: $(echo model.*)"
}

test_blocks_beyond_the_memory_limit_are_streamed() {
    make_table binary 5000 1 | awk 'NR == 1 { print; next }
        { for (copy = 0; copy < 300; copy++) print }' >table.csv
    covey import table.csv -o table.h5 --shard-rows 50000
    local needed job=(train table.h5 --target y --no-history --folds 1
        --member 'gbt:span=all,trees=4,leaves=8' --member 'mlp:span=table,hidden=4,embed=0,epochs=1')
    expect_refusal 2 'a rank needs' covey "${job[@]}" -o tight.h5 --memory 1M
    needed=$(grep -oP 'needs \K[0-9]+' stderr)
    limited time --format=%M --output=free-peak "$COVEY" "${job[@]}" -o free.h5
    limited "$MPIEXEC" -n 2 time --format=%M --append --output=peaks "$COVEY" "${job[@]}" \
        -o tight.h5 --memory "${needed}M" --threads 8
    cmp tight.h5 free.h5
    [[ -z $(find . -name '*scratch*') ]]
    ! grep -qaE '__[at]san_init' "$COVEY" || return 0 # a sanitizer has memory of its own
    (($(<free-peak) > (needed + 20) << 10)) || fail "${needed}M is not tight: $(<free-peak)"
    (($(sort -n peaks | tail -n 1) <= needed << 10)) || fail "Over ${needed}M: $(<peaks)"
}

test_presets_learn_from_all_shards() {
    make_tables regression
    fit_and_predict whole 2 train.csv --preset fast
    fit_and_predict one 1 train.csv --preset fast --shard-rows 100
    fit_and_predict three 3 train.csv --preset fast --shard-rows 100
    cmp one.h5 three.h5
    expect_json one.json '.shards == 15 and .folds > 1 and all(.members[]; .shard == null)'
    expect_json one.json '[.members[].kind] | unique == ["gbt", "mlp"]'
    covey eval whole.h5 test.csv --json >whole.json
    expect_scores one.h5 test.csv ".rmse < 1.05 * $(jq .rmse whole.json)"

    fit_and_predict supplied 2 train.csv --preset fast --shard-rows 100 --valid test.csv \
        --tolerate 3 2>stderr
    expect_text stderr 'training gbt:span=all.* on 1500 rows and all ranks, tolerating 1'
}

# The target is a group's own noise, which only its other rows could give away.
test_a_group_stays_in_one_fold_across_shards() {
    awk 'BEGIN { srand(1); print "g,x,y"
        for (g = 0; g < 100; g++) { y = rand(); for (i = 0; i < 20; i++) print g "," g + i / 40 "," y } }' >groups.csv
    local job=(train groups.csv --target y --shard-rows 150 --folds 4 --json -o model.h5
        --member 'gbt:span=all,leaves=100,min_leaf=2,trees=30,rate=0.5')
    covey "${job[@]}" --ignore g >leaky.json
    covey "${job[@]}" --group g >grouped.json
    expect_json leaky.json '.folds == 4 and .score < 0.15'
    expect_json grouped.json '.folds == 4 and .score > 0.22'
}

test_a_member_on_each_shard_is_pointed_out() {
    make_tables binary
    local job=(train train.csv --target y --shard-rows 800 -o model.h5)
    covey "${job[@]}" --member gbt:trees=2 --member gbt:trees=3,span=shard 2>stderr
    [[ $(grep -c 'With span=all it would learn from all rows' stderr) == 1 ]]
    expect_refusal 2 "forest can't span the table; these kinds can: gbt, mlp" \
        covey "${job[@]}" --member forest:span=table
}

test_the_trace_has_the_steps_and_the_plan_their_limit() {
    prepare_long_job
    covey_on 2 "${long_job[@]}" -o model.h5
    covey report model.trace.h5 --database steps.db
    [[ $(sqlite3 steps.db "SELECT count(*) = 2 AND sum(spans) > 1000 FROM phases
        WHERE phase = 'gradient'") == 1 ]]
    covey plan "${long_job[@]:1}" --ranks 2 --json >plan.json
    expect_json plan.json '.enough_ranks <= 8 and .scaling[-1].seconds > ([.scaling[].seconds] | min)'
}

run_tests
