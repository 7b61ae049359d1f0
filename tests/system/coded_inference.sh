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

# expect_agreement DATA: of coded.csv.
expect_agreement() {
    covey predict model.h5 "$1" -o data.csv --mode data --quiet
    cmp data.csv coded.csv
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

# bytes_needed MODE: in MiB, on four ranks.
bytes_needed() {
    expect_refusal 2 '[0-9]+M' covey_on 4 predict model.h5 test.csv -o coded.csv --mode "$1" \
        --threads 1 --memory 1M
    grep -oE '[0-9]+M' stderr | tr -d M | sort -n | tail -n 1
}

test_a_network_that_no_rank_can_hold_runs_in_the_memory_it_names() {
    make_table regression 64 1 >train.csv
    make_table regression 600 2 >test.csv
    covey train train.csv --target y -o model.h5 --no-history --quiet --folds 1 \
        --member mlp:hidden=2000x2000x2000x2000x2000x2000,epochs=1,batch=64
    local needed
    needed=$(bytes_needed coded)
    ((needed < $(bytes_needed data) && needed < $(bytes_needed model)))
    covey_on 4 predict model.h5 test.csv -o coded.csv --threads 1 --memory "${needed}M" --json >coded.json
    expect_json coded.json '.mode == "coded" and .rounds == 3 * .coded_layers'
    expect_agreement test.csv
}

test_a_damaged_layer_is_refused_and_a_repacked_file_runs_as_data() {
    prepare binary 100 --folds 1 --member 'mlp:hidden=512x512,epochs=1,count=2'
    h5repack -f /members/0,/members/1:GZIP=1 model.h5 packed.h5
    covey_on 2 predict packed.h5 test.csv -o coded.csv --mode coded --quiet
    expect_agreement test.csv
    printf 'damage' | dd of=model.h5 bs=1 seek=$(($(stat -c %s model.h5) * 3 / 4)) conv=notrunc status=none
    expect_refusal 2 'is damaged' covey_on 3 predict model.h5 test.csv -o coded.csv --mode coded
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

test_too_many_frozen_ranks_leave_the_file() {
    prepare binary 30000 "${wide[@]}"
    start_on 3 predict model.h5 test.csv -o coded.csv --mode coded --threads 1 --tolerate 0 --json
    await is_set_up pid.1
    freeze pid.1
    wait "$!"
    expect_json stdout '.recomputed_blocks > 0'
    expect_agreement test.csv
}

run_tests
