#!/usr/bin/env bash
# Kept columns, and predictions from standard input and to standard output.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# Labels with quotes and line breaks make it hard to find the end of a row.
train_on_awkward_labels() {
    awk 'BEGIN { print "x,y"; for (i = 0; i < 200; i++) print i "," (i < 100 ? "low" : "\"a \"\"b\"\"\nc\"") }' \
        >train.csv
    covey train train.csv --target y -o model.h5 --folds 1 --member tree --no-history -q >/dev/null
}

# numbered_rows COUNT
numbered_rows() {
    awk -v rows="$1" 'BEGIN { print "id,x"; for (i = 0; i < rows; i++) printf "%07d,%d\n", i, i % 200 }'
}

# As covey(), but it reads its standard input.
filter() {
    timeout --foreground 60 "$COVEY" predict model.h5 "$@"
}

test_kept_text_is_exact_and_safe() {
    train_on_awkward_labels
    printf '%s\n' 'x,id,prediction' '1,007,=1+1' '2,12345678901234567890,"a,""b""' 'c"' '3,NA,' >test.csv
    covey predict model.h5 test.csv -o p.csv --keep id --keep prediction --keep id
    printf '%s\n' 'id,kept_prediction,prediction,"p_a ""b""' 'c",p_low' "007,'=1+1" \
        '12345678901234567890,"a,""b""' 'c"' 'NA,' | cmp - <(sed 's/,low,.*//' p.csv)
    covey predict model.h5 test.csv -o raw.csv --keep prediction --raw-text
    expect_text raw.csv '^=1\+1,low,'
    expect_refusal 2 '"nobody"' covey predict model.h5 test.csv -o p.csv --keep nobody
}

test_kept_columns_stay_with_their_rows_on_several_ranks() {
    train_on_awkward_labels
    numbered_rows 30000 >test.csv
    covey_on 3 predict model.h5 test.csv -o data.csv --keep x --keep id --mode data
    covey_on 3 predict model.h5 test.csv -o model.csv --keep x --keep id --mode model
    cmp data.csv model.csv
    awk -F, '/^[0-9]/ { if ($2 != sprintf("%07d", n) || $1 != n++ % 200 || ($3 == "low") != ($1 < 100)) exit 1 }
        END { exit n != 30000 }' data.csv
}

# The output is itself a table, so keeping its columns once more reads them back.
test_kept_columns_become_datasets() {
    make_table regression 5000 1 | awk 'NR == 1 { print $0 ",a/b,a_b,prediction,void"; next }
        { print $0 ",0" NR ",é" NR % 7 ",p" NR "," }' >table.csv
    covey train table.csv --target y -o model.h5 --folds 1 --member linear --no-history -q \
        --ignore a/b --ignore a_b --ignore prediction --ignore void >/dev/null
    local keep=(--keep a/b --keep a_b --keep prediction --keep void)
    covey_on 2 predict model.h5 table.csv -o p.h5 "${keep[@]}" 2>stderr
    expect_text stderr '"a/b" is called "kept_a_b"'
    covey predict model.h5 table.csv -o p.csv "${keep[@]}"

    printf '%s\n' prediction,y 1,1 2,3 3,4 >reader.csv
    covey train reader.csv --target y -o reader.h5 --folds 1 --member tree --no-history -q >/dev/null
    covey predict reader.h5 p.h5 -o back.csv --keep kept_a_b --keep a_b --keep kept_prediction --keep void
    cmp <(tail -n +2 p.csv | cut -d, -f1-4) <(tail -n +2 back.csv | cut -d, -f1-4)
}

test_streams_give_the_bytes_of_files_and_leave_nothing() {
    make_tables multiclass
    make_table multiclass 7001 3 >test.csv
    covey train train.csv --target y -o model.h5 "${small_ensemble[@]}" --no-history -q >/dev/null
    covey predict model.h5 test.csv -o file.csv --keep y --mode data
    covey predict model.h5 test.csv -o file.h5 --keep y --mode data
    local before
    before=$(ls -A)
    gzip <test.csv | filter - -o - --keep y --threads 3 --scratch /nowhere | cmp - file.csv
    filter test.csv -o - --keep y --threads 1 | cmp - file.csv
    filter - -o - --keep y --mode model <test.csv | cmp - file.csv
    head -n 1 test.csv | filter - -o - --keep y | cmp - <(head -n 1 file.csv)
    [[ $(ls -A) == "$before" ]]

    filter - -o piped.csv --keep y <test.csv
    filter - -o piped.h5 --keep y <test.csv
    cmp piped.csv file.csv
    cmp piped.h5 file.h5
    filter - -o - --keep y --json --trace t.h5 <test.csv 2>summary.json | cmp - file.csv
    expect_json summary.json '.rows == 7001 and .mode == "data"'
    [[ -s t.h5 ]]
}

test_a_stream_is_written_before_its_input_ends() {
    train_on_awkward_labels
    # shellcheck disable=SC2094 # the input waits for the output on purpose
    {
        numbered_rows 400000
        await test -s out.csv
    } | filter - -o - >out.csv
}

test_a_stream_fails_with_its_cause() {
    train_on_awkward_labels
    numbered_rows 100000 >test.csv
    { filter test.csv -o - 2>stderr || echo "$?" >status; } | head -n 1 >/dev/null
    expect_text status '^1$'
    expect_text stderr 'cannot write to standard output: Broken pipe'
    expect_refusal 2 'work on one rank' covey_on 2 predict model.h5 test.csv -o -
    expect_refusal 2 'work on one rank' covey_on 2 predict model.h5 - -o p.csv
    expect_refusal 2 'needs a path' covey train train.csv --target y -o -
    expect_refusal 2 'needs a path' covey import train.csv -o -
    echo id >wrong.csv
    expect_refusal 2 '"x"' covey predict model.h5 wrong.csv -o -
    [[ ! -s stdout ]]
}

# shellcheck disable=SC2094 # the mistake under test
test_an_output_replaces_neither_a_model_nor_the_file_on_standard_input() {
    train_on_awkward_labels
    cp model.h5 other.h5
    expect_refusal 2 'is a Covey model' covey predict model.h5 train.csv -o other.h5
    cmp model.h5 other.h5

    cp train.csv rows.csv
    local words
    for words in 'predict model.h5' import 'train --target y --member tree --no-history'; do
        # shellcheck disable=SC2086 # several words
        timeout --foreground 60 "$COVEY" $words - -o rows.csv <rows.csv 2>stderr || true
        expect_text stderr 'rows.csv is an input'
        cmp train.csv rows.csv
    done
}

run_tests
