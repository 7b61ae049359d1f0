#!/usr/bin/env bash
# No command writes to one of its inputs, under any name, nor two of its outputs to one file.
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

run_tests
