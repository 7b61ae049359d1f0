#!/usr/bin/env bash
# What real jobs record, against what is known of them from outside.
# shellcheck disable=SC2016 # jq has variables of its own
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

long_fits=(train train.csv --target y -o model.h5 --folds 2 --member 'gbt:trees=1500,patience=0'
    --threads 1 --no-history --json)

definitions='
    def phase($name): .phase as $number | select($phases[$number] == $name);
    def spans($name): [.spans[] | phase($name)];
    def total(f): map(f) | add;
    def seconds: .end - .start;
    def done: select(.ending == 0);
    def continues: .ending == 3;
    def neighbours: . as $all | range(1; length) | [$all[. - 1], $all[.]];
    ($ARGS.named.summary[0]) as $summary |'
phases='["read", "fit", "combine", "predict", "write", "encode", "multiply", "decode", "gradient",
         "probe", "silent"]'

# rows_of TRACE GROUP: prints its columns as a JSON array of objects. NaN becomes null.
rows_of() {
    h5dump --noindex --width=1 --format=%.17g --group "/$2" "$1" | awk '
        $1 == "DATASET" { name = $2 }
        $1 == "ATTRIBUTE" { name = "" }
        inside && $1 == "}" { print "]}"; inside = 0 }
        inside { sub(/^ *-?nan/, "null"); gsub(/\\000/, ""); print }
        name && $1 == "DATA" { print "{" name ": ["; inside = 1 }' |
        jq --slurp 'add | keys_unsorted as $names | [.[]] | transpose |
                    map([$names, .] | transpose | map({(.[0]): .[1]}) | add)'
}

expect() {
    jq --exit-status --argjson phases "$phases" --slurpfile summary stdout "${@:2}" \
        "$definitions $1" recorded.json >/dev/null || fail "Expected $1"
}

# load TRACE: makes it the subject of expect, and checks what holds for every job, whose summary is
# in the file stdout.
load() {
    { rows_of "$1" spans && rows_of "$1" ranks; } | jq --slurp '{spans: .[0], ranks: .[1]}' \
        >recorded.json
    expect '[.spans[] | select($phases[.phase] != "silent")] | group_by([.rank, .thread]) |
            all(.[] | neighbours; .[0].end <= .[1].start)'
    expect 'all(.spans[]; .start >= 0 and seconds >= 0 and .work >= 0)'
    expect 'all(.spans[]; ([.cpu_seconds, .io_seconds, .runnable_seconds] | max // 0) <=
                          seconds + 0.1)'
    expect '[.ranks | to_entries[] | select(.value.passed_over == 1).key] == $summary.not_waited_for'
}

test_training_records_each_tree_and_each_task() {
    make_table regression 20000 1 >train.csv
    covey_on 2 "${long_fits[@]}" >stdout
    load model.trace.h5
    expect '[.spans[] | select(.thread == 0 and .rank == 0) | $phases[.phase]] | unique ==
            ["combine", "read", "write"]'
    expect 'spans("read") | total(.io_seconds) > 0'
    expect 'spans("fit") | map(select(.is_backup == 0)) | group_by(.task) | length == 2 and all(
                (last.ending == 1 or total(.steps) == 1500) and (.[:-1] | all(continues)) and
                all(neighbours; .[1].iteration == .[0].iteration + .[0].steps))'
    expect 'spans("fit") | map(select(.work > 0) | .work / .steps) | max / min < 1.1'
    expect '[spans("fit")[] | done] as $ends | all($summary.tasks[]; . as $task | any($ends[];
                .rank == $task.rank and .bytes > 0 and (.task_seconds - $task.seconds | fabs) < 1e-3
                and (.predicted_seconds / $task.predicted_seconds - 1 | fabs) < 1e-3))'
}

test_ranks_say_where_they_are_and_what_they_have() {
    make_table regression 500 1 >train.csv
    local core
    core=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    local job=(train train.csv --target y -o model.h5 --member linear --threads 3 --json)
    SLURM_TOPOLOGY_ADDR=top.leaf.n1.example SLURM_TOPOLOGY_ADDR_PATTERN=switch.switch.node \
        limited "$MPIEXEC" -n 2 taskset --cpu-list "$core" "$COVEY" "${job[@]}" >stdout
    load model.trace.h5
    expect 'all(.ranks[]; .place == "top/leaf/n1.example" and .threads == 3 and .cores == 1 and
                          .threads_per_core == 6 and .lost == 0 and .clock_error >= 0 and
                          .peak_bytes > 1e6 and .peak_bytes < 4e9)'
    (unset SLURM_TOPOLOGY_ADDR SLURMD_NODENAME && covey "${job[@]}" >stdout)
    load model.trace.h5
    expect '.ranks[0].place == $host' --arg host "$(uname -n)"
}

test_a_frozen_rank_is_silent_in_pieces_and_its_task_is_backed_up() {
    make_table regression 60000 1 >train.csv
    start_on 2 "${long_fits[@]}"
    await is_computing pid.1
    kill -STOP "$(<pid.1)"
    wait "$!"
    load model.trace.h5
    expect '[.ranks[].lost] == [0, 1]'
    # Pieces are cut while rank 0 works, which may be over before the first is due. Rank 0 has
    # silent spans of its own where the whole machine stalled.
    expect '(spans("fit") | map(.end) | max) as $worked | spans("silent") | map(select(.rank == 1)) |
            length > (if $worked > first.start + 2 then 2 else 1 end) and total(seconds) > 2.5 and
            last.ending == 1 and all(neighbours; .[0].end <= .[1].start)'
    expect '[spans("fit")[] | done | [.rank, .is_backup]] == [[0, 0], [0, 1]]'
}

test_coded_gradients_record_each_round_and_its_rows() {
    make_table regression 1200 1 >train.csv
    covey_on 3 train train.csv --target y -o model.h5 --folds 1 --tolerate 0 --json \
        --member mlp:span=all,hidden=8,epochs=3,batch=100,patience=0 >stdout
    load model.trace.h5
    expect '$summary.not_waited_for == []'
    local summing='spans("gradient") | map(select(.work > 0))' # the rest wait for peers
    expect "$summing"' | group_by(.iteration) | length >= 30 and all(map(.rank) | sort == [0, 1, 2])'
    expect "$summing"' | total(.work) == 3 * 1200 and (map(.family) | unique | length) == 1'
}

# A backup may do rows again, so only the copies that finished count.
test_predictions_count_each_row_once_in_each_family() {
    make_table regression 600 1 >train.csv
    make_table regression 9000 2 >test.csv
    covey train train.csv --target y -o model.h5 --folds 2 --member gbt:trees=20 \
        --member mlp:hidden=256x32x260,epochs=1
    local mode
    for mode in data model coded; do
        covey_on 2 predict model.h5 test.csv -o out.h5 --mode "$mode" --threads 1 --json >stdout
        load out.trace.h5
        expect 'spans("predict") | length > 0 and (group_by(.family) | all(
                    total(.work) as $rows | $rows == 0 or $rows == 9000 or any(.is_backup == 1)))'
        expect 'spans("predict") | total(.work) >= 9000'
    done
}

test_a_stream_records_its_reading_and_writing() {
    make_tables regression
    covey train train.csv --target y -o model.h5 --member linear
    timeout --foreground 120 "$COVEY" predict model.h5 - -o - --json --trace t.h5 \
        <test.csv >out.csv 2>stdout
    load t.h5
    expect 'spans("predict") | total(.io_seconds) > 0 and last.ending == 0'
}

test_products_count_their_multiplications_and_send_the_root_no_bulk() {
    make_factors 300 200 100
    covey_on 2 matmul A.h5:/A B.h5:/B -o C.h5:/C --code none --tolerate 0 --json >stdout
    load C.trace.h5
    expect 'spans("multiply") | total(.work) >= 2 * 300 * 200 * 100 and
                                total(done | .bytes) < 300 * 200'
    covey matmul A.h5:/A B.h5:/B -o C.h5:/C --code none --json >stdout
    load C.trace.h5
    expect 'spans("multiply") | total(.work) == 2 * 300 * 200 * 100'
    expect 'spans("write") | length > 1'
}

test_scalapack_records_three_steps_on_each_rank() {
    make_factors 300 200 100
    covey_on 2 matmul A.h5:/A B.h5:/B -o C.h5:/C --code scalapack --json >stdout
    load C.trace.h5
    expect '[spans("multiply")[] | select(.cpu_nanoseconds > 0).rank] == [0, 1]'
    expect 'spans("read") | total(.bytes) == 8 * (300 + 200) * 100'
    expect 'spans("write") | total(.bytes) == 8 * 300 * 200'
}

run_tests
