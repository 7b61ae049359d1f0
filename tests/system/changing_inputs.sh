#!/usr/bin/env bash
# An input that changes during a job gives the result of one version, or a message and no output.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/meddling.sh
source "$COVEY_SOURCE/tests/support/meddling.sh"

train=(train --target y --member gbt:trees=20 --folds 4 --no-history)

# changes_of FILE: ways for "other" to take its place, one on each line.
changes_of() {
    echo "cp -p other new && mv new $1"
    echo "dd if=other of=$1 conv=notrunc status=none"
    echo "touch -r $1 time && cp other $1 && touch -r time $1"
    echo "truncate --size 3000 $1"
}

expect_no_output() {
    [[ -z $(find . -name 'out*' ! -name '*.journal' ! -name '*.live') ]] || fail "Left: $(echo out*)"
}

# expect_noticed FILE ENDING SHELL-COMMAND RANKS ARGUMENT...
expect_noticed() {
    echo "With: $3"
    expect_refusal 1 "$1 changed during the job" meddled "${@:2:3}" "$COVEY" "${@:5}"
    expect_no_output
}

# expect_one_version FILE ENDING SHELL-COMMAND RANKS ARGUMENT...: any output is as "expected".
expect_one_version() {
    echo "With: $3"
    rm -f out*
    if meddled "${@:2:3}" "$COVEY" "${@:5}" -o out 2>stderr; then
        cmp expected out
    else
        expect_text stderr "$1 (changed during the job|.*cut short)"
        expect_no_output
    fi
}

test_a_product_never_mixes_versions() {
    make_factors 130 70 50
    matrices make other:/A 130 50
    cp A.h5 first
    local change code
    for code in none polynomial scalapack; do
        while read -r change; do
            cp first A.h5
            expect_noticed A.h5 out.partial "$change" 3 matmul A.h5 B.h5 -o out --code "$code"
        done < <(changes_of A.h5)
    done
}

test_harmless_changes_cost_nothing() {
    make_factors 130 70 50
    meddled C.h5.partial 'chmod a-w A.h5 && ln B.h5 backup' 3 "$COVEY" matmul A.h5 B.h5 -o C.h5
    expect_product
}

test_a_text_table_that_changes_as_it_is_read_is_refused() {
    make_table binary 9000 1 >first
    make_table binary 9000 2 >other
    covey "${train[@]}" first -o model.h5
    local change
    while read -r change; do
        cp first t.csv
        expect_noticed t.csv /t.csv "$change" 2 "${train[@]}" t.csv -o out
    done < <(changes_of t.csv)
    change='tail -n 9 other >>t.csv'
    cp first t.csv
    expect_noticed t.csv /t.csv "$change" 1 "${train[@]}" first --valid t.csv -o out
    expect_noticed t.csv /t.csv "$change" 2 import t.csv -o out
    expect_noticed t.csv /t.csv "$change" 2 predict model.h5 t.csv -o out
    expect_noticed t.csv /t.csv "$change" 1 eval model.h5 t.csv
}

test_a_table_that_was_not_complete_gives_no_model() {
    make_table binary 900 1 >whole
    head -n 601 whole >t.csv
    expect_noticed t.csv .labels.scratch 'tail -n 300 whole >>t.csv' 2 "${train[@]}" t.csv -o out
}

# The import of a small table is over long before the writer goes on.
test_a_writer_that_pauses_is_waited_for() {
    make_table binary 900 1 >whole
    covey import whole -o expected
    {
        head -n 601 whole
        touch paused
        await test -e resume
        sleep 1
        tail -n 300 whole
    } >t.csv &
    await test -e paused
    expect_one_version t.csv /t.csv 'touch resume' 1 import t.csv
    wait $!
}

test_a_text_table_may_change_once_it_has_been_read() {
    make_table binary 900 1 >first
    make_table binary 1000 2 >other
    covey "${train[@]}" first -o expected
    local change
    for change in 'cp other new && mv new t.csv' 'cp other t.csv' 'rm t.csv'; do
        cp first t.csv
        touch --date yesterday t.csv
        meddled .labels.scratch "$change" 2 "$COVEY" "${train[@]}" t.csv -o out
        cmp expected out
    done
}

import_two_versions() {
    make_table binary 9000 1 >first.csv
    awk 'NR == 1 { print; next } { rows[NR] = $0 } END { while (NR > 1) print rows[NR--] }' \
        first.csv >other.csv
    covey import first.csv -o first
    covey import other.csv -o other
}

test_ranks_train_on_one_version_of_an_imported_table() {
    import_two_versions
    covey "${train[@]}" first -o expected
    local change
    while read -r change; do
        cp first t.h5
        expect_one_version t.h5 .results.scratch "$change" 3 "${train[@]}" t.h5
    done < <(changes_of t.h5)
}

# expect_named RANKS MEMBER COMMAND...: the command harms t.h5 while the last rank is fitting.
expect_named() {
    rm -f out* pid.*
    cp first t.h5
    start_on "$1" train t.h5 --target y -o out --folds 1 --threads 1 --no-history --member "$2,count=3"
    await is_computing "pid.$(($1 - 1))"
    "${@:3}"
    if wait $!; then
        fail "The job went on."
    fi
    expect_text stderr 't.h5 (changed|was cut short) during the job'
    expect_no_output
}

test_a_mapped_table_that_is_harmed_is_named() {
    import_two_versions
    tr '\0-\376' '\377' <first >garbage
    local ranks
    for ranks in 1 3; do
        expect_named "$ranks" mlp:epochs=100000,patience=0 truncate --size 0 t.h5
        expect_named "$ranks" forest:trees=2000 dd if=garbage of=t.h5 bs=4M conv=notrunc
    done
}

# Doubling the target changes no member, only how their sum is scaled.
test_ranks_predict_with_one_version_of_a_model() {
    awk 'BEGIN { print "x,y"; for (i = 0; i < 60000; i++) print i % 97 "," i % 97 * 3 }' >rows.csv
    awk -F , 'NR == 1 { print; next } { print $1 "," 2 * $2 }' rows.csv >doubled.csv
    covey "${train[@]}" rows.csv -o first
    covey "${train[@]}" doubled.csv -o other
    covey predict first rows.csv -o expected
    local change mode
    for mode in data model; do
        while read -r change; do
            cp first m.h5
            expect_one_version m.h5 .rows.scratch "$change" 3 predict m.h5 rows.csv --mode "$mode"
        done < <(changes_of m.h5)
    done
}

run_tests
