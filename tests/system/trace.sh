#!/usr/bin/env bash
# The trace and the live log of real jobs, read as docs/trace.md describes them.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

python=/usr/bin/python3
"$python" -c 'import h5py, pandas' 2>/dev/null || skip "$python lacks h5py or pandas"

quick=(train train.csv --target y -o model.h5 --folds 3 --member tree --member linear)
endless=(train train.csv --target y -o model.h5 --folds 2 --threads 1 --member tree
    --member 'mlp:hidden=64,epochs=100000,patience=0')

read_log() {
    limited "$python" "$COVEY_SOURCE/tests/support/read-live-log.py" model.trace.h5.live >log.json
}

log_has_spans() {
    [[ -s model.trace.h5.live ]] && read_log && jq --exit-status '.spans != []' log.json >/dev/null
}

test_pandas_loads_the_trace_as_documented() {
    make_tables binary
    SLURM_JOB_ID=4242 covey_on 2 "${quick[@]}" --json >summary.json
    # shellcheck disable=SC2016 # Markdown's fences
    sed -n '/^```python/,/^```$/{/^```/!p}' "$COVEY_SOURCE/docs/trace.md" >example.py
    cat >>example.py <<PYTHON
assert manifest["summary"] == json.load(open("summary.json"))
assert manifest["finished"] and manifest["slurm_job"] == "4242"
assert len(ranks) == manifest["ranks"] == 2 and ranks["place"][0]
assert set(spans[spans["phase"] == "fit"]["task"]) == set(range(6))
assert (spans["seconds"] >= 0).all() and spans["end"].max() <= manifest["seconds"]

import zlib
manual = open("$COVEY_SOURCE/docs/trace.md", encoding="utf-8").read()
with h5py.File("model.trace.h5") as new, h5py.File("$COVEY_SOURCE/tests/formats/trace-2.h5") as old:
    assert new.attrs["format_version"] == 2
    for group in "spans", "ranks":
        assert set(old[group]) - {"perf::A-B"} <= set(new[group])  # that job asked for an event
        for name, column in new[group].items():
            assert zlib.crc32(column[:].tobytes()) == column.attrs["crc32"], name
            assert chr(96) + name + chr(96) in manual, name
PYTHON
    limited "$python" example.py
}

test_a_killed_job_leaves_its_log() {
    make_tables binary
    start_on 2 "${endless[@]}"
    await log_has_spans
    mv log.json running.json
    kill -KILL "$(<pid.0)"
    if wait $!; then fail "The job ended before the kill."; fi
    read_log
    # shellcheck disable=SC2016 # jq's variable
    expect_json log.json '.spans[:$before[0].spans | length] == $before[0].spans' \
        --slurpfile before running.json
    expect_json log.json '.manifest | .job == "train" and .ranks == 2 and (.finished | not)'
    # shellcheck disable=SC2016
    expect_json log.json '.seconds as $now | all(.spans[]; .rank < 2 and .end <= $now)'

    covey report model.trace.h5 >verdict
    expect_text verdict "train job"

    covey "${quick[@]}"
    [[ $(echo model.*) == 'model.h5 model.trace.h5' ]] || fail "Left behind: $(echo model.*)"
}

test_damaged_metadata_gives_one_line() {
    local offset
    cat "$COVEY_SOURCE/tests/formats/trace-2.h5" >damaged.h5
    offset=$(grep --text --byte-offset --only-matching OHDR damaged.h5 | sed -n '2s/:.*//p')
    printf xyz | dd of=damaged.h5 bs=1 seek=$((offset + 20)) conv=notrunc status=none
    expect_refusal 2 'damaged.h5 is damaged' covey report damaged.h5
    [[ $(wc -l <stderr) == 1 ]] || fail "$(<stderr)"
}

test_an_unwritable_log_does_not_fail_the_job() {
    make_tables binary
    mkdir model.trace.h5.live
    covey "${quick[@]}" --json >summary.json 2>stderr
    expect_text stderr 'the trace was not saved: .*model.trace.h5.live'
    expect_json summary.json 'has("trace") | not'
    covey predict model.h5 test.csv -o predictions.csv
}

test_the_log_replaces_no_input_or_output() {
    make_tables binary
    cp train.csv t.h5.live
    expect_refusal 2 't.h5.live is an input.*--trace' \
        covey train t.h5.live --target y -o model.h5 --trace t.h5
    cmp train.csv t.h5.live
    expect_refusal 2 "can't be both.*--output.*--trace" \
        covey train train.csv --target y -o u.h5.live --trace u.h5
}

run_tests
