#!/usr/bin/env bash
# Explanations, and out-of-fold predictions.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

/usr/bin/python3 -c 'import h5py, pandas' 2>/dev/null || skip "pandas and h5py are not installed"

test_against_independent_truths() {
    time_limit=280 limited /usr/bin/python3 -B "$COVEY_SOURCE/tests/system/explain.py"
}

test_any_ranks_give_the_same_bytes_and_a_row_needs_no_others() {
    make_tables multiclass
    covey train train.csv --target y -o model.h5 "${small_ensemble[@]}" --oof alone.csv
    covey_on 3 train train.csv --target y -o model.h5 "${small_ensemble[@]}" --oof three.csv
    cmp alone.csv three.csv
    covey explain model.h5 test.csv -o one.csv --threads 1
    cp one.csv three.csv # to be replaced
    covey_on 3 explain model.h5 test.csv -o three.csv
    cmp one.csv three.csv
    covey report three.csv.trace.h5 --json >report.json
    expect_json report.json '.runs[0].ranks == 3'
    sed -n '1p;78p' test.csv >row.csv
    covey explain model.h5 row.csv -o - | cmp - <(sed -n '1p;78p' one.csv)
}

test_an_output_replaces_only_its_like() {
    make_tables regression
    covey train train.csv --target y -o model.h5 --member gbt:trees=20
    covey explain model.h5 test.csv -o why.csv --keep y
    covey explain model.h5 test.csv -o why.csv
    sed '1s/^a/base/' train.csv >mine.csv
    cp mine.csv before.csv
    expect_refusal 2 mine.csv covey explain model.h5 test.csv -o mine.csv
    expect_refusal 2 mine.csv covey explain model.h5 test.csv --background mine.csv -o mine.csv
    expect_refusal 2 mine.csv covey train train.csv --target y -o model.h5 --oof mine.csv
    expect_refusal 2 mine.csv covey eval model.h5 test.csv -o mine.csv
    expect_refusal 2 model.h5 covey eval model.h5 test.csv -o model.h5
    cmp mine.csv before.csv
    local text third=0.33333333333333331
    for text in "class,base,v\\na,$third,1\\n" 'base,v\r1,2\r3,4\r' "base,v\\n$third,1\\n$third,2\\n17,3\\n"; do
        printf %b "$text" >mine.txt
        expect_refusal 2 mine.txt covey explain model.h5 test.csv -o mine.txt
    done
}

test_refusals() {
    make_tables binary
    local train=(train train.csv --target y -o model.h5 --member tree)
    expect_refusal 2 '--folds 1 holds none out' covey "${train[@]}" --oof oof.csv --folds 1
    expect_refusal 2 '--valid holds none out' covey "${train[@]}" --oof oof.csv --valid test.csv
    expect_refusal 2 'not written as .xlsx' covey "${train[@]}" --oof oof.xlsx
    [[ -z $(compgen -G 'oof*') ]]
    covey "${train[@]}"
    expect_refusal 2 'no class "yess".*Did you mean "yes"' \
        covey explain model.h5 test.csv -o why.csv --class yess
    head -n 1 test.csv >none.csv
    expect_refusal 2 'too few rows' covey explain model.h5 test.csv -o why.csv --background none.csv
}

test_a_model_of_the_first_release_is_explained_against_its_table() {
    local samples=$COVEY_SOURCE/tests/formats
    cp "$samples/rows.csv" .
    covey explain "$samples/model-1-gbt.h5" rows.csv -o why.csv 2>notes
    expect_text notes 'background is a sample of rows.csv'
    head -n 3 rows.csv >two.csv
    expect_refusal 2 'Pass --background' covey explain "$samples/model-1-gbt.h5" two.csv -o two.out
    covey explain "$samples/model-1-gbt.h5" two.csv -o - --background rows.csv | cmp - <(head -n 3 why.csv)
}

test_the_terminal_speaks_the_users_language() {
    awk 'BEGIN { print "day,x,price"
        for (i = 0; i < 201; i++) printf "2024-03-%02d,%d,%d\n", 1 + i % 3, i, 1e6 * (i * 37 % 11) }' >t.csv
    covey info t.csv >shown
    expect_text shown '^day .* 2024-03-02$'
    covey train t.csv --target price -o model.h5 --member linear --quantiles 0.9 >>shown
    covey eval model.h5 t.csv >>shown
    expect_text shown '^rmse +[0-9]{7}$'
    if grep 'e+0' shown; then fail "An amount has an exponent"; fi
    local train=(train t.csv --target price -o model.h5)
    expect_refusal 2 'Did you mean "leaves"' covey "${train[@]}" --member gbt:num_leaves=31
    expect_refusal 2 'Did you mean "gbt"' covey "${train[@]}" --member lightgbm
    expect_refusal 2 '--member gbt:rate=' covey "${train[@]}" --learning-rate 0.1
    expect_refusal 2 'Did you mean --threads' covey "${train[@]}" --n_jobs=2
}

run_tests
