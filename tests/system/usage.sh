#!/usr/bin/env bash
# The command in the surroundings that users give it: odd streams and paths, and other launchers.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

train=(train train.csv --target y -o model.h5 --member gbt:trees=10)

# Two ranks, of which the second works in the folder "elsewhere".
covey_apart() {
    limited "$MPIEXEC" -n 1 "$COVEY" "$@" : -n 1 -wdir "$PWD/elsewhere" "$COVEY" "$@"
}

test_only_the_root_needs_to_see_the_input() {
    make_tables binary
    mkdir elsewhere
    covey_apart "${train[@]}" --json >summary.json 2>>log
    expect_json summary.json '.ranks == 2'
    covey_apart predict model.h5 test.csv -o predictions.csv --json >summary.json 2>>log
    expect_json summary.json '.ranks == 2'
    ! grep 'does not answer' log
}

test_an_input_that_only_the_root_misses() {
    mkdir elsewhere
    make_table binary 100 1 >elsewhere/train.csv
    expect_refusal 2 'cannot read train.csv' covey_apart "${train[@]}"
    uses_open_mpi || [[ $(wc -l <stderr) == 1 ]]
}

# Some launchers kill all processes as soon as one fails, so the one that speaks must end first.
test_an_unjoined_process_lets_the_first_one_speak() {
    export OMPI_COMM_WORLD_SIZE=2
    OMPI_COMM_WORLD_RANK=0 expect_refusal 2 'call mpiexec' covey "${train[@]}"
    OMPI_COMM_WORLD_RANK=1 time_limit=1 expect_status 124 covey "${train[@]}"
    OMPI_COMM_WORLD_RANK=1 expect_status 2 covey "${train[@]}"
    [[ ! -s stderr ]]
}

test_messages_stay_out_of_files_when_standard_error_is_closed() {
    make_table binary 100 1 | sed '50i,,,,' >train.csv
    covey import train.csv -o open.h5 2>stderr
    expect_text stderr skipped
    limited sh -c 'exec "$@" 2>&-' - "$COVEY" import train.csv -o closed.h5
    cmp open.h5 closed.h5
}

test_a_log_reader_that_leaves_does_not_cost_the_model() {
    make_tables binary
    local log status=0
    exec {log}> >(true)
    wait $!
    covey "${train[@]}" --status-file status 1>&"$log" 2>&1 || status=$?
    [[ $status == 1 && $(<status) == 1 ]]
    expect_scores model.h5 test.csv '.accuracy > 0.8'
}

test_lost_help_is_a_failure() {
    local topic
    for topic in --help --version 'train --help'; do
        # shellcheck disable=SC2016,SC2086 # for the inner shell; a topic may be two words
        expect_refusal 1 'standard output' limited sh -c '"$@" >/dev/full' - "$COVEY" $topic
    done
}

test_paths_that_are_none() {
    make_tables binary
    local option
    for option in --output --scratch --trace --valid; do
        expect_refusal 2 "$option needs a path" covey "${train[@]}" "$option" ''
        expect_refusal 2 "$option needs a path" covey "${train[@]}" "$option" -
    done
}

test_predictions_are_what_their_name_says() {
    make_tables binary
    covey "${train[@]}"
    local name
    for name in out.tsv out.csv.gz out.xlsx; do
        expect_refusal 2 "$name.*\.csv, \.h5 or \.parquet" covey predict model.h5 test.csv -o "$name"
    done
    [[ -z $(compgen -G 'out*') ]]
    covey predict model.h5 test.csv -o lower.h5
    covey predict model.h5 test.csv -o UPPER.H5
    cmp lower.h5 UPPER.H5
}

test_no_rows_to_predict() {
    make_tables binary
    covey "${train[@]}"
    head -n 1 test.csv >none.csv
    covey_on 3 predict model.h5 none.csv -o predictions.csv
    [[ $(<predictions.csv) == prediction,p_no,p_yes ]]
}

test_too_few_groups_are_explained() {
    make_table binary 200 1 | awk '{ print $0 "," (NR == 1 ? "site" : "north") }' >train.csv
    expect_status 0 covey "${train[@]}" --group site
    expect_text stderr 'warning: too few groups'
    expect_status 0 covey "${train[@]}" --group colour --folds 6
    expect_text stderr 'groups for 4 folds'
}

test_an_imported_table_keeps_its_shards() {
    make_tables binary
    covey import train.csv -o table.h5 --shard-rows 500
    local job=(train table.h5 --target y -o model.h5 --member linear --json)
    covey "${job[@]}" >plain.json
    covey "${job[@]}" --categorical colour >again.json
    expect_json again.json ".shards > 1 and .shards == $(jq .shards plain.json)"
}

# The root is held while it reads the rows. Should it get further, the old model must serve alone.
test_a_model_replaced_during_prediction_is_never_mixed_in() {
    make_tables binary
    covey "${train[@]}" --seed 1 -o newer.h5
    covey "${train[@]}"
    make_table binary 200000 3 >many.csv
    covey predict model.h5 many.csv -o expected.csv
    start_on 2 predict model.h5 many.csv -o actual.csv
    await test -e actual.csv.rows.scratch -o -e actual.csv
    kill -STOP "$(<pid.0)" || true
    mv newer.h5 model.h5
    kill -CONT "$(<pid.0)" || true
    if wait $!; then
        cmp expected.csv actual.csv
    else
        expect_text stderr 'model.h5 changed during the job'
        [[ -z $(compgen -G 'actual*') ]]
    fi
}

test_a_frozen_rank_changes_nothing_but_the_summary() {
    make_table binary 20000 1 >train.csv
    local job=(train train.csv --target y --folds 6 --member 'gbt:trees=100,patience=0' --json)
    covey "${job[@]}" -o expected.h5
    start_on 3 "${job[@]}" -o actual.h5 --status-file status
    await grep -qs training stderr
    freeze pid.2
    wait $!
    cmp expected.h5 actual.h5
    expect_json stdout '.not_waited_for | index(2)'
    [[ $(<status) == 0 && $(echo actual*) == 'actual.h5 actual.trace.h5' ]]
}

test_long_labels_are_never_merged() {
    printf 'x,y\n1,9007199254740993\n2,9007199254740992\n3,007\n4,007\n' >train.csv
    expect_refusal 2 'too long to tell apart.*--categorical' covey "${train[@]}"
    covey "${train[@]}" --categorical y
    covey info model.h5 --json >info.json
    expect_json info.json '.classes == ["007", "9007199254740992", "9007199254740993"]'
    expect_refusal 2 'is a trace' covey info model.trace.h5
}

test_warnings_of_the_transport_stay_out_of_the_json() {
    make_tables binary
    UCX_LOG_LEVEL=debug covey_on 2 "${train[@]}" --json >summary.json 2>log
    [[ $(wc -l <summary.json) == 1 ]]
    expect_json summary.json '.ranks == 2'
}

run_tests
