#!/usr/bin/env bash
# covey predict --mode coded, against --mode data.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

wide=(--folds 2 --member 'mlp:hidden=256x32x260,epochs=2' --member gbt:trees=20)

# prepare TASK ROWS TRAIN-OPTION...: makes model.h5, and test.csv with ROWS rows.
prepare() {
    make_table "$1" 600 1 >train.csv
    make_table "$1" "$2" 2 >test.csv
    covey train train.csv --target y -o model.h5 --no-history --quiet "${@:3}"
}

# expect_agreement DATA: of coded.csv. A target's deviation is taken from that of the predictions.
expect_agreement() {
    covey predict model.h5 "$1" -o data.csv --mode data --quiet
    [[ $(wc -l <data.csv) == $(wc -l <coded.csv) ]] || fail "coded.csv has other rows than data.csv"
    paste -d, data.csv coded.csv | awk -F, '
        NR > 1 {
            width = NF / 2; sum += $1; squares += $1 * $1
            for (i = width > 1 ? 2 : 1; i <= width; i++) {
                gap = ($i - $(i + width)) ^ 2
                if (gap > worst) worst = gap
                if ($(i + width) ~ /nan|inf/) worst = 1e30
            }
        }
        END {
            variance = width == 1 ? squares / (NR - 1) - (sum / (NR - 1)) ^ 2 : 1
            if (worst > 1e-8 * variance) { print "They differ by", sqrt(worst / variance); exit 1 }
        }'
}

# coded_on RANKS DATA [OPTION...]
coded_on() {
    covey_on "$1" predict model.h5 "$2" -o coded.csv --mode coded --json "${@:3}" >coded.json
    expect_agreement "$2"
}

test_every_fold_is_coded_at_any_tolerance() {
    prepare multiclass 2500 --folds 2 --member 'mlp:hidden=256x32x260,epochs=2'
    coded_on 1 test.csv
    expect_json coded.json '.mode == "coded" and .coded_layers == 4 and .rounds == 8
        and .tolerate == 0 and .decoded_blocks == 0'
    coded_on 4 test.csv --tolerate 2
    expect_json coded.json '.tolerate == 2'
    expect_refusal 2 'needs at least 2 ranks' \
        covey predict model.h5 test.csv -o coded.csv --mode coded --tolerate 1
}

test_few_rows_and_extreme_values() {
    prepare binary 2 "${wide[@]}"
    coded_on 4 test.csv
    head -n 1 test.csv >empty.csv
    coded_on 2 empty.csv
    awk -F, -v OFS=, 'NR > 1 { $1 = NR == 2 ? "1e308" : "-1e308"; $2 = "1e-320" } 1' test.csv >far.csv
    coded_on 3 far.csv
}

test_a_memory_limit_shortens_rounds_or_names_the_need() {
    prepare regression 2048 --folds 1 --member 'mlp:hidden=512,epochs=1'
    expect_refusal 2 '[0-9]+M' covey predict model.h5 test.csv -o coded.csv --mode coded --memory 1M
    local needed
    needed=$(grep -oE '[0-9]+M' stderr | sort -n | tail -n 1)
    coded_on 1 test.csv --memory "$needed"
    expect_json coded.json '.rounds > 1'
}

test_a_model_with_no_wide_layer_runs_as_data() {
    prepare binary 100 --folds 2 --member 'mlp:hidden=255,epochs=1'
    coded_on 2 test.csv 2>stderr
    expect_text stderr 'nothing is coded'
    expect_json coded.json '.coded_layers == 0'
    cmp data.csv coded.csv
}

is_set_up() {
    [[ -s $1 && -n $(find "/proc/$(<"$1")/fd" -lname '*.rows.scratch*') ]]
}

test_a_stacked_model_finishes_without_a_frozen_rank() {
    prepare regression 30000 "${wide[@]}" --stack
    start_on 4 predict model.h5 test.csv -o coded.csv --mode coded --threads 1 --json
    await is_set_up pid.2
    freeze pid.2
    wait "$!"
    expect_json stdout '.decoded_blocks > 0 and any(.not_waited_for[]; . == 2)'
    expect_text stderr 'rank 2 .*does not answer'
    expect_agreement test.csv
}

run_tests
