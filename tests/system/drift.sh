#!/usr/bin/env bash
# Warnings of drift.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# houses ROWS SEED [AWK-STATEMENT]: the statement may change a row's cells before they are written.
houses() {
    awk -v rows="$1" -v state=$((7919 * $2)) "$uniform"'
        BEGIN {
            print "area,rooms,town,gains,sold,price"
            for (i = 0; i < rows; i++) {
                area = int(600 * exp(2 * uniform()))
                rooms = 1 + int(5 * uniform())
                town = "t" int(6 * uniform() ^ 2)
                gains = uniform() < 0.9 ? 0 : int(5000 * uniform())
                sold = sprintf("%d-%02d-01", 2020 + state % 2 + 2 * (rows < 3000), 1 + i % 12)
                price = area / 10 + 20 * rooms + 50 * (town == "t0") + gains / 20 + i % 12
                '"${3:-}"'
                print area "," rooms "," town "," gains "," sold "," price
            }
        }'
}

# expect_drift PATTERN AWK-STATEMENT: in just one column.
expect_drift() {
    houses 1000 2 "$2" >changed.csv
    expect_status 0 covey predict model.h5 changed.csv -o out.csv
    expect_text stderr "warning: changed.csv: column $1"
    [[ $(grep -c 'has drifted:' stderr) == 1 ]] || fail "$(cat stderr)"
}

test_changes_are_named_and_later_rows_of_any_number_are_not() {
    houses 3000 1 >train.csv
    covey train train.csv --target price -o model.h5 --member gbt --folds 2
    local rows
    for rows in 1 2 5 20 100 300 2000 50000; do
        houses $rows $((rows + 1)) >same.csv
        expect_status 0 covey predict model.h5 same.csv -o out.csv
        [[ ! -s stderr ]] || fail "$rows rows: $(cat stderr)"
    done
    sort -t, -k1,1n same.csv >sorted.csv
    expect_status 0 covey predict model.h5 sorted.csv -o out.csv
    [[ ! -s stderr ]] || fail "Sorted: $(cat stderr)"

    expect_drift '"area" has drifted: its values are lower, with a mean of 1[0-9]{2}\.[0-9]+ against 19[0-9]{2}' 'area /= 10.764'
    expect_drift '"rooms" has drifted: it is missing in 100% of the rows, against 0%' 'rooms = ""'
    expect_drift '"sold" has drifted: it is missing in 50%' 'if (i % 2) sold = ""'
    expect_drift '"town" has drifted: 100% of its values are new or rare levels' 'town = "x" town'
    expect_drift '"town" has drifted: 100% of its values are "t1"' 'town = "t1"'
    expect_drift '"gains" has drifted: [0-9]+% of its values are above' 'gains *= 100'
    expect_status 0 covey eval model.h5 changed.csv
    expect_text stderr '"gains" has drifted'
    expect_status 0 covey_on 2 predict model.h5 changed.csv -o out.csv
    [[ $(grep -c 'has drifted:' stderr) == 1 ]]
}

run_tests
