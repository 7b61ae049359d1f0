#!/usr/bin/env bash
# Every kind of learner finds the signal in columns of awkward values.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

kinds=(gbt:trees=40 forest:trees=10 mlp:hidden=16 linear)

# write_signal EXPRESSION: the column x is that awk expression of z, which is spread over (-1, 1).
# The target y is 3z, so a model that misses x has an RMSE of 1.7.
write_signal() {
    local name
    for name in train:1 test:5001; do
        awk -v CONVFMT=%.17g -v first="${name#*:}" 'BEGIN {
            print "x,constant,empty,y"
            for (i = first; i < first + 1000; i++) {
                z = 2 * (i * 0.6180339887 % 1) - 1
                x = '"$1"'
                printf "%s,7,,%.4f\n", x, 3 * z
            }
        }' >"${name%:*}.csv"
    done
}

# expect_of_every_kind CONDITION [TRAIN-OPTION...]
expect_of_every_kind() {
    local kind
    for kind in "${kinds[@]}"; do
        covey train train.csv --target y -o model.h5 --folds 1 --member "$kind" "${@:2}"
        expect_scores model.h5 test.csv "$1"
    done
}

test_tiny_and_huge_features() {
    local scale
    for scale in 1e-8 3e38; do
        write_signal "z * $scale"
        expect_of_every_kind '.rmse < 0.35'
    done
}

test_unix_times_within_two_minutes() {
    write_signal 'sprintf("%.0f", 1700000000 + 60 * z)'
    expect_of_every_kind '.rmse < 0.35'
}

test_a_few_infinities_or_largest_floats() {
    local extreme
    for extreme in inf 3e38; do
        write_signal "i % 50 ? z : (z < 0 ? \"-\" : \"\") \"$extreme\""
        expect_of_every_kind '.rmse < 0.8'
    done
}

# Half of the rows have one of two levels that decide; each of the others has a level of its own.
test_a_hundred_thousand_levels_and_unseen_ones() {
    awk 'BEGIN { print "x,y"; for (i = 0; i < 200000; i++)
        print (i % 2 ? "rare" i : "common" i % 4) "," (i % 2 ? "other" : "class" i % 4) }' >train.csv
    printf '%s\n' x,y common0,class0 common2,class2 rare1,other rare199999,other >test.csv
    local kinds=(gbt:trees=5 forest:trees=2 'mlp:hidden=8,epochs=1,features=none' mlp:epochs=2 linear)
    expect_of_every_kind '.accuracy == 1'
    printf '%s\n' x novel >new.csv
    expect_status 0 covey predict model.h5 new.csv -o -
    expect_text stdout '^other,'
    expect_text stderr 'new.csv:2: column "x" has "novel"'
}

test_a_class_with_one_row_and_a_single_class() {
    make_tables binary
    echo 9,0,red,0,rare >>train.csv
    expect_of_every_kind '.accuracy > 0.8' --folds 3
    grep -v ',no$\|,rare$' train.csv >single.csv
    expect_refusal 2 '"yes" in every usable row' covey train single.csv --target y -o model.h5
}

run_tests
