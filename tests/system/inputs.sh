#!/usr/bin/env bash
# Each form of a table gives the same model, and the options that pick rows and columns work.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

quick=(--folds 2 --member gbt:trees=20 --member linear)

test_tsv_gzip_and_import_equal_csv() {
    make_tables multiclass
    tr , '\t' <train.csv >train.tsv
    gzip --keep train.csv
    covey import train.csv -o imported.h5
    fit_and_predict plain 1 train.csv "${quick[@]}"
    local data
    for data in train.tsv train.csv.gz imported.h5; do
        fit_and_predict other 2 "$data" "${quick[@]}"
        cmp plain.csv other.csv
    done
}

test_plain_hdf5_equals_csv() {
    make_table regression 400 1 | cut -d, -f1,4,5 | tee train.csv >test.csv
    local column=0 name arguments=()
    for name in a noise y; do
        column=$((column + 1))
        tail -n +2 train.csv | cut -d, -f"$column" >"$name.txt"
        printf '%s\n' "PATH $name" "INPUT-CLASS TEXTFP" "INPUT-SIZE 64" "RANK 1" \
            "DIMENSION-SIZES 400" "OUTPUT-CLASS FP" "OUTPUT-SIZE 64" >"$name.layout"
        arguments+=("$name.txt" -c "$name.layout")
    done
    h5import "${arguments[@]}" -o table.h5
    fit_and_predict text 1 train.csv "${quick[@]}"
    fit_and_predict binary 2 table.h5 "${quick[@]}"
    cmp text.csv binary.csv
}

test_columns_match_by_name() {
    make_tables binary
    fit_and_predict model 1 train.csv "${quick[@]}"
    awk -F, -v OFS=, '{ print $4, $3, (NR == 1 ? "extra" : NR), $2, $1 }' test.csv >shuffled.csv
    covey predict model.h5 shuffled.csv -o again.csv
    cmp model.csv again.csv
}

test_an_ignored_column_has_no_effect() {
    make_tables binary
    awk -F, '{ print $0 "," (NR == 1 ? "leak" : $5) }' train.csv >leaky.csv
    fit_and_predict clean 1 train.csv "${quick[@]}"
    fit_and_predict ignoring 1 leaky.csv "${quick[@]}" --ignore leak
    cmp clean.csv ignoring.csv
}

test_weights_decide_between_contradicting_rows() {
    make_tables binary
    awk -F, -v OFS=, 'NR == 1 { print $0, "w"; next }
        { print $0, 20; $5 = $5 == "yes" ? "no" : "yes"; print $0, 1 }' train.csv >doubled.csv
    covey train doubled.csv --target y -o model.h5 "${quick[@]}" --weight w
    expect_scores model.h5 test.csv '.accuracy > 0.83'
}

# Each row has five near copies, and a label that only memory could give.
test_groups_keep_near_copies_out_of_the_held_out_fold() {
    make_table binary 300 1 | awk -F, -v OFS=, 'NR == 1 { print $0, "g"; next }
        { $5 = NR % 2 ? "yes" : "no"; for (i = 0; i < 5; i++) { $4 += 1e-4; print $0, NR } }' >copies.csv
    local train=(train copies.csv --target y -o model.h5 --member extra:trees=30 --json)
    covey "${train[@]}" --ignore g >leaking.json
    covey "${train[@]}" --group g >grouped.json
    expect_json leaking.json '.score < 0.55'
    expect_json grouped.json '.score > 0.65'
}

test_a_validation_table_gives_the_held_out_score() {
    make_tables binary
    covey_on 2 train train.csv --target y -o model.h5 --valid test.csv --json \
        --member gbt:trees=30 --member linear >summary.json
    expect_scores model.h5 test.csv "(.log_loss - $(jq .score summary.json) | fabs) < 1e-5"
}

test_what_a_validation_table_lacks_is_named() {
    make_tables binary
    local train=(train train.csv --target y -o model.h5 --member linear)
    sed -i '1s/$/,w/; 2,$s/$/,2/' train.csv
    expect_refusal 2 'test.csv has no column "w" for --weight' covey "${train[@]}" --weight w \
        --valid test.csv
    cut -d, -f1-4 test.csv >unlabelled.csv
    expect_refusal 2 'no column "y" for the target' covey "${train[@]}" --valid unlabelled.csv
    echo 1,1,red,1, >>test.csv
    expect_status 0 covey "${train[@]}" --valid test.csv
    expect_text stderr 'test.csv: rows skipped because they have no target.*: 1$'
}

test_na_applies_to_an_imported_table() {
    make_tables binary
    printf '%s\n' -999,0,red,0,yes 0,0,red,0,unknown >>train.csv
    covey import train.csv -o imported.h5
    fit_and_predict text 1 train.csv "${quick[@]}" --na -999 --na unknown
    fit_and_predict binary 1 imported.h5 "${quick[@]}" --na -999 --na unknown
    cmp text.csv binary.csv
}

run_tests
