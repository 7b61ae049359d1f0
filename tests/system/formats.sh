#!/usr/bin/env bash
# Every release opens the files of tests/formats, which earlier ones wrote.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
need_tools sqlite3

kept=$COVEY_SOURCE/tests/formats

# expect_close CSV OTHER-CSV: float32 sums differ with the type of CPU.
expect_close() {
    awk -F , 'NR == FNR { line[FNR] = $0; lines = FNR; next }
        split(line[FNR], other) != NF { exit differs = 1 }
        { for (i = 1; i <= NF; i++)
            if ($i ~ /^-?[0-9]/ ? (other[i] !~ /^-?[0-9]/ || ($i - other[i]) ^ 2 > 1e-10) : $i != other[i])
                exit differs = 1 }
        END { exit differs || FNR != lines || NR != 2 * lines || lines < 2 }' "$1" "$2" ||
        fail "$1 and $2 differ: $(diff "$1" "$2" | head)"
}

test_every_version_of_every_format_is_kept_and_documented() {
    local name oldest newest version
    "$kept/list-versions" >versions
    while read -r name newest; do
        oldest=1
        [[ $name != trace ]] || oldest=2 # no release wrote an earlier one
        for ((version = oldest; version <= newest; version++)); do
            compgen -G "$kept/$name-${version}[-.]*" >/dev/null ||
                fail "tests/formats lacks $name-$version: see docs/development.md"
        done
        expect_text "$COVEY_SOURCE/docs/formats.md" "\| \`$name\` \| $newest \|"
    done <versions

    # A format that list-versions overlooks would pass the loop above.
    (cd "$kept" && printf '%s\n' *-[0-9]*) | sed 's/-[0-9].*//' | sort -u >names
    cut -d ' ' -f 1 versions | diff - names
}

test_every_kind_of_learner_is_kept() {
    local version kind
    version=$("$kept/list-versions" | sed -n 's/^model //p')
    grep -rh -A 2 '^const learner_kind .* = {' "$COVEY_SOURCE/ensembles" |
        sed -nE 's/.*\.name = "(\w+)".*/\1/p' >kinds
    expect_text kinds '^gbt$'
    while read -r kind; do
        covey info "$kept/model-$version-$kind.h5" --json >info.json
        expect_json info.json ".members[0].kind == \"$kind\""
    done <kinds
    covey info "$kept/model-$version-stacked.h5" --json >info.json
    expect_json info.json 'any(.members[]; .level == 1) and any(.features[]; .kind == "date")'
}

test_a_model_keeps_its_reference_rows() {
    covey explain "$kept/model-2-reference.h5" "$kept/rows.csv" -o - >explained.csv
    expect_close "$kept/model-2-reference.explained" explained.csv
}

test_models_give_their_predictions() {
    local model rows
    for model in "$kept"/model-*.h5; do
        rows=${model%.h5}.rows
        [[ -e $rows ]] || rows=$kept/rows.csv
        covey predict "$model" "$rows" -o - >predicted.csv
        expect_close "${model%.h5}.csv" predicted.csv
        [[ $model == *-text.h5 ]] || covey export "$model" -o model.onnx
    done
    covey_on 2 predict "$kept/model-1-stacked.h5" "$kept/rows.csv" --mode model -o predicted.csv
    expect_close "$kept/model-1-stacked.csv" predicted.csv
}

test_tables_hold_their_rows() {
    local table
    for table in "$kept"/table-*.h5; do
        covey predict "$kept/model-1-binary.h5" "$table" -o - >imported.csv
        covey predict "$kept/model-1-binary.h5" "${table%.h5}.csv" -o - | cmp - imported.csv
        covey info "$table" --json >info.json
        expect_json info.json '.rows == 40 and .shards == 3'

        # A tree learns from the stored bins, and is then asked about the values.
        covey train "$table" --target y --member tree:min_leaf=1 --folds 1 -o model.h5
        expect_scores model.h5 "${table%.h5}.csv" '.accuracy > 0.8'
    done
}

test_traces_and_live_logs_open_whole() {
    local trace
    for trace in "$kept"/trace-*; do
        covey report "$trace" --chrome spans.json --json >report.json 2>stderr
        expect_json report.json '.runs[0].spans >= 13'
        [[ ! -s stderr ]] || fail "$(<stderr)"
    done
}

test_the_logs_of_a_profile_keep_their_calls_and_messages() {
    covey report "$kept/trace-log-1-profile" --chrome spans.json --json >report.json
    expect_json report.json '.runs[0] | .ranks == 2 and .where[1].call == null'
    expect_json spans.json 'any(.traceEvents[]; .name == "message" and .args.bytes == 1000)'
}

# The members' scores come from the journal's held-out predictions, so they would change if a release
# dealt the rows to other folds.
test_journals_resume_whole() {
    local journal
    for journal in "$kept"/journal-*.journal; do
        cat "$journal" >model.h5.journal
        covey train "$kept/rows.csv" --target y --folds 2 --member tree --member linear \
            -o model.h5 --json >summary.json
        expect_json summary.json '[.tasks[] | select(.resumed)] | length == 4'
        expect_json summary.json "[[.members[].score], $(<"${journal%.*}.json")] | transpose |
            all(.[0] - .[1] | fabs < 1e-5)"
    done
}

test_databases_keep_their_runs_and_take_more() {
    local database table
    for database in "$kept"/database-*; do
        tee before.db <"$database" >runs.db
        covey report "$kept/trace-2.h5" --database runs.db
        [[ $(sqlite3 runs.db 'SELECT count(*) FROM runs') == 2 ]]
        for table in runs ranks phases counters findings finding_ranks; do
            sqlite3 before.db "SELECT * FROM $table" >rows
            sqlite3 runs.db "SELECT * FROM $table WHERE run = 1" | cmp - rows
        done
    done
}

test_outputs_serve_as_inputs() {
    covey info "$kept/predictions-1.h5" --ignore classes --json >info.json
    expect_json info.json '.rows == 40'
    matrices make B.h5:/B 2 3
    covey matmul "$kept/matrix-1.h5:/C" B.h5:/B -o C.h5:/C
    matrices check "$kept/matrix-1.h5:/C" B.h5:/B C.h5:/C
}

run_tests
