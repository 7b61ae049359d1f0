#!/usr/bin/env bash
# No command writes to one of its inputs, under any name, nor two of its outputs to one file,
# nor over a file of another kind.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

train=(train --target y --member tree --folds 2 --no-history)

# expect_spared INPUT NAME PATTERN ARGUMENT...: with NAME as a hard link to the input and then a
# symbolic one, the command is refused, and the folder stays as it was.
expect_spared() {
    local kind before
    for kind in --physical --symbolic; do
        ln "$kind" "$1" "$2"
        before=$(cksum -- *)
        expect_refusal 2 "$3" covey "${@:4}"
        rm stdout stderr
        [[ $(cksum -- *) == "$before" ]] || fail "As $2, $1 was not spared by: ${*:4}"
        rm "$2"
    done
}

test_training_spares_its_tables() {
    make_tables binary
    local name
    for name in out.h5{,.partial,.journal,.table.scratch{,.spill},.scratch-link} \
        out.trace.h5{,.partial,.live} job.prom{,.partial,.partial.next}; do
        expect_spared train.csv "$name" 'is an input' \
            "${train[@]}" train.csv -o out.h5 --prometheus job.prom
    done
    expect_spared test.csv out.h5.journal 'test.csv is an input' \
        "${train[@]}" train.csv -o out.h5 --valid test.csv
}

test_the_other_commands_spare_their_inputs() {
    make_tables binary
    make_factors 5 4 3
    covey "${train[@]}" train.csv -o model.h5
    local ending
    for ending in '' .partial; do
        expect_spared train.csv "out$ending" 'is an input' import train.csv -o out
        expect_spared test.csv "out$ending" 'is an input' predict model.h5 test.csv -o out
        expect_spared model.h5 "out$ending" 'is an input' predict model.h5 test.csv -o out
        expect_spared B.h5 "out$ending" 'is an input' matmul A.h5 B.h5:/B -o out:/B
        expect_spared model.h5 "out$ending" 'is a Covey model' export model.h5 -o out
        expect_spared model.trace.h5 "out$ending" 'is an input' report model.trace.h5 -o out
    done
    expect_spared train.csv out.partial.spill 'is an input' import train.csv -o out
    expect_spared model.trace.h5 runs-journal 'is an input' report model.trace.h5 --database runs
}

test_files_beside_a_linked_output_are_those_beside_its_target() {
    make_table binary 100 1 >old.h5.partial
    touch old.h5
    ln -s old.h5 latest
    expect_refusal 2 'is an input' covey import old.h5.partial -o latest
    [[ -s old.h5.partial ]]
}

test_the_status_file_replaces_nothing_but_a_status() {
    make_tables binary
    expect_spared train.csv status 'status-file would replace' \
        "${train[@]}" train.csv -o out.h5 --status-file status
    cp train.csv before.csv
    expect_refusal 2 'status-file would replace' \
        covey_on 3 "${train[@]}" train.csv -o out.h5 --status-file train.csv
    expect_refusal 2 'unknown option' covey train train.csv --surplus --status-file train.csv
    cmp before.csv train.csv
    expect_refusal 2 'status-file would replace' \
        covey "${train[@]}" train.csv -o out.h5 --status-file out.h5
    [[ ! -e out.h5 ]]
    echo 75 >status
    covey "${train[@]}" train.csv -o out.h5 --status-file status
    expect_text status '^0$'
}

test_standard_streams_count_as_files() {
    make_tables binary
    covey "${train[@]}" train.csv -o model.h5
    cp test.csv before.csv
    local line
    for line in '- -o test.csv <test.csv' 'test.csv -o - >>test.csv'; do
        expect_refusal 2 'is an input' limited sh -c "\"\$COVEY\" predict model.h5 $line"
    done
    cmp before.csv test.csv
}

test_a_table_is_no_history() {
    make_tables binary
    cp train.csv before.csv
    covey train train.csv --target y -o model.h5 --member tree --history train.csv 2>stderr
    expect_text stderr 'times are not kept'
    cmp before.csv train.csv
}

test_outputs_keep_apart() {
    make_tables binary
    local others
    for others in '--trace ./out.partial' '--trace out' '--trace out.partial.journal' \
        '--prometheus out' '--trace t --prometheus t.live'; do
        # shellcheck disable=SC2086 # several words
        expect_refusal 2 "can't be both" covey "${train[@]}" train.csv -o out.partial $others
    done
    [[ -z $(compgen -G 'out*') ]]
}

# For each kind of file, a command that writes one under the name that follows it.
declare -A writers=(
    [model]="${train[*]} train.csv --no-trace -o"
    [table]='import train.csv -o'
    [predictions]='predict model.h5 test.csv --keep y --no-trace -o'
    [product]='matmul A.h5 B.h5 --code none --no-trace -o'
    [trace]='matmul A.h5 B.h5 --code none -o C.h5 --trace'
    [onnx]='export model.h5 -o'
    [page]='report model.trace.h5 -o'
    [chrome]='report model.trace.h5 --chrome'
    [metrics]='report model.trace.h5 --prometheus'
)

# write KIND PATH
write() {
    # shellcheck disable=SC2086 # several words
    covey ${writers[$1]} "$2"
}

make_other_data() {
    make_tables binary
    make_factors 5 4 3
    covey "${train[@]}" train.csv -o model.h5
    mkdir other
    sed '1s/^a,/prediction,/' test.csv >other/rows.csv
    echo '1 2 3 4' >other/numbers
    h5import other/numbers -dims 2,2 -path C -type TEXTFP -size 64 -o other/lab.h5
    head -c 900 other/lab.h5 >other/cut.h5
    sqlite3 other/notes.db 'CREATE TABLE notes (x)'
}

test_an_output_replaces_only_its_own_kind() {
    make_other_data
    local kind file
    for kind in "${!writers[@]}"; do
        touch "other/$kind"
        write "$kind" "other/$kind"
        write "$kind" "other/$kind"
    done
    write predictions other/predictions.h5
    write predictions other/predictions.h5
    cksum other/* >before
    for kind in "${!writers[@]}"; do
        for file in other/*; do
            [[ ${file%.h5} == "other/$kind" ]] ||
                expect_refusal 2 "$file .*replace" write "$kind" "$file"
        done
    done
    cksum other/* | cmp - before
}

test_files_beside_an_output_replace_no_other_data() {
    make_other_data
    local name file
    for name in out.trace.h5{,.live,.partial} out.h5{.partial,.journal,.table.scratch}; do
        for file in other/lab.h5 other/notes.db other/rows.csv; do
            [[ $name != *@(.journal|.scratch) || $file != *.csv ]] || continue
            cp "$file" "$name"
            expect_refusal 2 "$name is .*would replace" covey "${train[@]}" train.csv -o out.h5
            cmp "$file" "$name"
            rm "$name"
        done
    done
}

run_tests
