#!/usr/bin/env bash
# covey report and its exports, checked with jq, sqlite3 and promtool.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

need_tools sqlite3 promtool

train=(train train.csv --target y --no-history "${small_ensemble[@]}")

# The run has the Slurm job 1000 + seed, and rank r is on node n<r / 2>. Prints the number of spans.
make_trace() {
    limited "$COVEY_BUILD/tests/support/make-trace" "$@"
}

# expect_rows QUERY ROWS
expect_rows() {
    local rows
    rows=$(sqlite3 -bail runs.db "$1")
    [[ $rows == "$2" ]] || fail "Expected \"$2\", not \"$rows\", from: $1"
}

test_the_verdict_names_the_slow_node() {
    make_trace run.h5 slow=6,2,4,12
    expect_status 0 covey report run.h5 -o report.html
    expect_text stdout '^  slow_node +.*n3'
    expect_text report.html n3
    covey report run.h5 --json >report.json
    expect_json report.json '.findings[0] | .kind == "slow_node" and .ranks == [6, 7]
        and .location == "n3" and (.factor - 4 | fabs) < 0.4 and .cost_seconds > 0'
    expect_json report.json '.runs | length == 1 and (.[0] | .finished and .ranks == 8)'
}

test_findings_say_which_run_they_are_of() {
    make_trace healthy.h5 seed=1
    make_trace slow.h5 seed=2 slow=3,1,4
    covey report healthy.h5 slow.h5 ./slow.h5 --json >report.json
    expect_json report.json '[.runs[].slurm_job] == ["1001", "1002"]'
    expect_json report.json '.findings | .[0].ranks == [3] and all(.run == 1)'
}

# Enough ranks to share rows of the page, and enough tasks for it to leave some out.
test_threads_change_no_output() {
    local shape threads ending
    for shape in per-turn=0 per-turn=3 'per-turn=1 rounds=1'; do
        # shellcheck disable=SC2086
        make_trace run.h5 ranks=1030 spans=60 $shape slow=514,2,4,12 frozen=1029,1,1,30
        for threads in 1 2 7 300; do
            covey report run.h5 --threads $threads --json -o $threads.html \
                --database $threads.db >$threads.json
            sqlite3 $threads.db .dump >$threads.sql
            for ending in json html sql; do
                cmp "1.$ending" "$threads.$ending" || fail "$threads threads change it for $shape"
            done
        done
        expect_json 7.json '[.findings[] | [.kind, .ranks]] | sort
            == [["frozen_rank", [1029]], ["slow_node", [514, 515]]]'
    done
}

test_the_exports_of_a_real_job_agree() {
    make_tables binary
    SLURM_JOB_ID=77 covey_on 2 "${train[@]}" -o model.h5 --json >summary.json
    covey report model.trace.h5 --json -o report.html --chrome chrome.json \
        --prometheus job.prom --database runs.db >report.json
    local spans seconds
    spans=$(jq '.runs[0].spans' report.json)
    expect_json chrome.json "[.traceEvents[] | select(.args.ending)] | length == $spans"
    expect_rows 'SELECT sum(spans) FROM phases' "$spans"
    expect_rows "SELECT slurm_job, job, ranks, json_array_length(summary, '\$.tasks') FROM runs" \
        "77|train|2|$(jq '.tasks | length' summary.json)"
    seconds=$(sqlite3 runs.db "SELECT sum(seconds) FROM phases WHERE phase = 'fit'")
    expect_json chrome.json "[.traceEvents[] | select(.name == \"fit\").dur] | add / 1e6 - $seconds
        | fabs < 1e-6 * $spans"
    promtool check metrics <job.prom
    expect_json <(metric job.prom 'phase_seconds_total.*"fit"') ". > 0 and (. - $seconds | fabs) < 1e-6"
}

# Perfetto drops events of one track that overlap without nesting.
test_chrome_tracks_are_named_and_never_overlap() {
    local spans
    spans=$(make_trace run.h5 rounds=1 slow=0,1,3 frozen=5,1,1,30)
    covey report run.h5 --chrome chrome.json
    expect_json chrome.json "[.traceEvents[] | select(.args.ending)] | length == $spans"
    # shellcheck disable=SC2016 # for jq
    expect_json chrome.json '.traceEvents
        | [.[] | select(.name == "thread_name") | [.pid, .tid]] as $named
        | map(select(.ph == "X")) | group_by([.pid, .tid])
        | all(sort_by(.ts, .dur) | . as $track | (.[0] | [.pid, .tid] | IN($named[]))
            and all(range(1; length); $track[. - 1].ts + $track[. - 1].dur <= $track[.].ts))'
    expect_json chrome.json 'any(.traceEvents[]; .name == "frozen_rank" and .dur > 0)'
}

test_awkward_names_stay_text() {
    local prefix=$'<b>"\'); DROP TABLE runs;--\\\n\e[2Jé' trace=$'a"\'\n\e[2J<i>.h5'
    make_trace "$trace" "prefix=$prefix" slow=6,2,4
    covey report "$trace" --json --chrome chrome.json --prometheus job.prom \
        --database runs.db >report.json
    # shellcheck disable=SC2016 # for jq
    {
        expect_json report.json '.findings[0].location == $node and .runs[0].trace == $trace' \
            --arg node "${prefix}3" --arg trace "$trace"
        expect_json chrome.json 'any(.traceEvents[]; .args.name == $node)' --arg node "${prefix}3"
    }
    expect_rows 'SELECT node FROM ranks WHERE rank = 7' "${prefix}3"
    expect_rows 'SELECT trace FROM runs' "$trace"
    promtool check metrics <job.prom
    grep -F $'node="<b>\\"\'); DROP TABLE runs;--\\\\\\n\e[2Jé3"' job.prom
    expect_status 0 covey report "$trace"
    [[ $(<stdout) != *$'\e'* && $(grep -c 'DROP.*é3' stdout) -ge 1 ]]
}

test_a_file_name_that_is_not_utf8() {
    make_trace $'caf\xe9.h5' slow=1,1,4
    covey report $'caf\xe9.h5' --json -o report.html --database runs.db >report.json
    expect_json report.json '.runs[0].trace | startswith("caf")'
}

test_a_killed_job_is_read_while_it_runs_and_afterwards() {
    make_tables binary
    start_on 2 train train.csv --target y -o model.h5 --no-history \
        --member tree --member 'mlp:epochs=100000,patience=0'
    await has_spans model.trace.h5
    expect_json report.json '.runs[0] | .finished == false and .ranks == 2'
    kill -KILL "$(<pid.0)"
    wait $! || true
    expect_status 0 covey report model.trace.h5 -o report.html --prometheus job.prom
    expect_text stdout unfinished
    [[ $(metric job.prom 'state.*"unfinished"') == 1 ]]
    expect_refusal 2 'is an input' covey report model.trace.h5 -o model.trace.h5.live
    expect_refusal 2 'is an input' covey report model.trace.h5 -o model.trace.h5
    expect_refusal 2 'is an input' covey report model.trace.h5 --database ./model.trace.h5
}

has_spans() {
    covey report "$1" --json >report.json && jq --exit-status '.runs[0].spans > 0' report.json
}

test_outputs_never_replace_data() {
    make_tables binary
    covey "${train[@]}" -o model.h5
    make_trace other.h5
    covey report other.h5 --database runs.db
    sqlite3 foreign.db 'CREATE TABLE mine (x)'
    ln -s model.trace.h5 link
    cksum ./*.h5 ./*.db train.csv >before
    local flag report=(covey report model.trace.h5)
    for flag in --output --chrome --prometheus; do
        expect_refusal 2 'is an input' "${report[@]}" "$flag" link
        expect_refusal 2 'is a trace' "${report[@]}" "$flag" other.h5
        expect_refusal 2 'is a Covey model' "${report[@]}" "$flag" model.h5
        expect_refusal 2 'is a database' "${report[@]}" "$flag" runs.db
        expect_refusal 2 "can't be both" "${report[@]}" "$flag" new --database ./new
        expect_refusal 2 'needs a path' "${report[@]}" "$flag" -
        expect_refusal 2 absent "${report[@]}" "$flag" absent/new
    done
    expect_refusal 2 'is an input' "${report[@]}" --database link
    expect_refusal 2 'not a database' "${report[@]}" -o new --database train.csv
    expect_refusal 2 "another program's" "${report[@]}" -o new --database foreign.db
    expect_refusal 2 'holds one run' "${report[@]}" other.h5 -o new --chrome new.json
    cksum ./*.h5 ./*.db train.csv | cmp - before
    [[ -z $(compgen -G 'new*') && -z $(compgen -G '*.partial') ]]
}

test_what_is_no_trace_is_explained() {
    make_tables binary
    covey "${train[@]}" -o model.h5
    head -c 3000 model.trace.h5 >cut.h5
    covey report model.trace.h5 -o report.html
    cp report.html old
    expect_refusal 2 'Pass model.trace.h5' covey report model.h5 -o report.html
    local path
    for path in cut.h5 train.csv absent.h5; do
        expect_refusal 2 "$path" covey report model.trace.h5 "$path" -o report.html --database runs.db
    done
    rm model.trace.h5
    expect_refusal 2 'is a model' covey report model.h5
    cmp old report.html
    [[ ! -e runs.db ]]
}

test_the_database_holds_each_run_once_whoever_adds_it() {
    local seed adders=()
    for seed in 1 2 3; do
        make_trace "$seed.h5" "seed=$seed" slow=6,2,4
    done
    for seed in 1 2 3 1 2 3; do
        covey report "$seed.h5" --database runs.db &
        adders+=($!)
    done
    for seed in "${adders[@]}"; do
        wait "$seed"
    done
    expect_rows 'SELECT count(*), (SELECT count(*) FROM ranks) FROM runs' '3|24'
    expect_rows 'PRAGMA integrity_check; PRAGMA foreign_key_check' ok
    sqlite3 runs.db "EXPLAIN QUERY PLAN SELECT * FROM runs WHERE slurm_job = '1001'" \
        "EXPLAIN QUERY PLAN SELECT * FROM ranks WHERE node = 'n3'" >plans
    [[ $(grep -c 'USING INDEX' plans) == 2 ]]
    sqlite3 runs.db 'PRAGMA user_version = 2'
    expect_refusal 2 'newer Covey' covey report 1.h5 --database runs.db
}

test_the_manuals_queries() {
    make_trace 1.h5 seed=1 slow=6,2,4
    make_trace 2.h5 seed=2 slow=7,1,4
    make_trace 3.h5 seed=3 slow=0,2,4
    make_trace 4.h5 seed=4
    covey report ./?.h5 --database runs.db
    expect_rows "$(manual_example report.md 'Which node was slow in several jobs?')" \
        'n3|2|1001,1002'
    sqlite3 -bail runs.db "$(manual_example report.md 'What did each job lose?')" >rows
    [[ $(cut -d '|' -f 1 rows | sort | xargs) == '1001 1002 1003 1004' ]]
    expect_text <(tail -n 1 rows) '^1004\|.*\|0.0$'
}

run_tests
