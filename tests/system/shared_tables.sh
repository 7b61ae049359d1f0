#!/usr/bin/env bash
# Tables large enough for all ranks to read, bin and format them. One thread alone is the truth.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# large_table ROWS [LATER]: with a byte order mark, CRLF and quoted line breaks. From row LATER on, x
# has drifted, a shop is new, and an id looks like a formula.
large_table() {
    awk -v rows="$1" -v later="${2:-$1}" 'BEGIN {
        printf "\357\273\277id,shop,note,x,z,u,v,y\r\n"
        for (r = 0; r < rows; r++) {
            x = r * 7919 % 10007 / 64
            printf "%s%06d,s%d,\"größe\r\n\"\"%d\"\", x\",%.4f,%s,%.2f,%d,%s\r\n",
                r < later ? "" : "=a", r, r % (r < later ? 7 : 8), r % 101,
                r < later ? x : x + 500, r % 13 ? r % 97 : "NA", r % 1009 / 7, r % 3,
                (x + r % 7 * 9 + r % 31 < 120 ? "yes" : "no")
        }
    }'
}

train_lightly() {
    covey_on "$1" train table.csv --target y --ignore id --member tree:depth=4 \
        --member gbt:trees=3 --threads 1 --no-trace --no-history --quiet "${@:2}"
}

holds_open() {
    [[ -s pid.$1 ]] && find "/proc/$(<"pid.$1")/fd" -lname "*/$2" | grep -q .
}

test_any_ranks_train_the_same_model() {
    large_table 140000 >table.csv
    train_lightly 1 --metric f1 --folds 2 -o one.h5
    train_lightly 3 --metric f1 --folds 2 -o three.h5
    cmp one.h5 three.h5
    train_lightly 1 --shard-rows 50000 --member tree:span=shard -o one.h5
    train_lightly 2 --shard-rows 50000 --member tree:span=shard -o two.h5
    cmp one.h5 two.h5
    [[ -z $(compgen -G '*scratch*') ]]
}

test_any_ranks_predict_the_same_bytes_and_warn_once() {
    large_table 3000 >table.csv
    train_lightly 1 -o model.h5
    large_table 70000 30000 >new.csv
    local mode job=(predict model.h5 new.csv --keep id --keep note --threads 1 --no-trace)
    covey "${job[@]}" -o - >one.csv 2>one.err
    (($(grep -c '"x" has drifted\|"=a030000" is written\|new.csv:60016: .*"s7"' one.err) == 3))
    for mode in data model; do
        covey_on 3 "${job[@]}" --mode $mode -o three.csv 2>three.err
        cmp one.csv three.csv
        diff <(grep warning one.err | sort) <(grep warning three.err | sort)
    done
    covey "${job[@]}" -o one.h5
    covey_on 2 "${job[@]}" -o two.h5
    cmp one.h5 two.h5

    sed -i '100003s/,[0-9.]*,/,oops,/' new.csv
    expect_refusal 2 'new.csv:100002: column "x" holds numbers, but this row has "oops"' \
        covey_on 3 "${job[@]}" -o refused.csv
    [[ -z $(compgen -G 'refused.csv*') ]]
}

test_a_rank_that_wakes_late_changes_nothing() {
    large_table 3000 >table.csv
    train_lightly 1 -o model.h5
    large_table 400000 >new.csv
    covey predict model.h5 new.csv -o one.csv --threads 1
    start_on 3 predict model.h5 new.csv -o three.csv --mode data --threads 1
    await holds_open 2 new.csv
    freeze pid.2
    await test -s three.csv.partial -o -s three.csv
    kill -CONT "$(<pid.2)" || true # the job may have ended without it
    wait $!
    cmp one.csv three.csv
}

run_tests
