#!/usr/bin/env bash
# Ordinary situations in which a guess or a skipped row would give a wrong result with status 0.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

quick=(--folds 2 --member gbt:trees=60 --member linear)

test_every_row_gets_its_prediction_in_every_form() {
    make_tables regression
    sed -i 's/red/Total/' train.csv
    covey train train.csv --target y -o model.h5 "${quick[@]}"
    printf '%s\n' colour,a,b,noise ,,, blue,1,0,0 ,,, ,,, grey,-1,0,0 Total,2,0,0 ,,, >new.csv
    sed 's/^,,,$/NA,NA,NA,NA/' new.csv >spelled.csv
    covey predict model.h5 spelled.csv -o expected.csv
    [[ $(wc -l <expected.csv) == 8 ]]
    covey_on 2 predict model.h5 new.csv -o plain.csv
    cmp expected.csv plain.csv
    covey import new.csv -o new.h5
    covey predict model.h5 new.h5 -o imported.csv
    cmp expected.csv imported.csv
    covey import new.h5 -o again.h5
    covey predict model.h5 again.h5 -o imported.csv
    cmp expected.csv imported.csv
}

test_the_model_remembers_how_its_target_was_read() {
    awk 'BEGIN { print "x,y"; for (x = 0; x < 500; x++) print x "," (x % 20 ? (1 + x) ".250" : -999) }' >t.csv
    covey train t.csv --target y -o model.h5 --folds 2 --member linear --na -999 --thousands .
    expect_scores model.h5 t.csv '.rows == 475 and .r2 > 0.999'
}

test_a_frequent_na_in_the_target_is_asked_about() {
    make_tables multiclass
    sed -i 's/middle$/NA/; 3s/^[^,]*/NA/' train.csv test.csv
    local train=(--target y -o model.h5 "${quick[@]}" --json)
    expect_refusal 2 'the target "y" is "NA" in' covey train train.csv "${train[@]}"
    covey import train.csv -o train.h5
    expect_refusal 2 'the target "y" is "NA" in' covey train train.h5 "${train[@]}" --na ''
    covey train train.h5 "${train[@]}" --na NA >skipped.json
    expect_json skipped.json '.task == "binary" and .rows < 1200'
    covey train train.csv "${train[@]}" --na '' >kept.json
    expect_json kept.json '.task == "multiclass" and .rows == 1500'
    expect_scores model.h5 test.csv '.rows == 500 and .accuracy > 0.8'
}

test_copied_rows_do_not_flatter_the_score() {
    make_table regression 400 1 | awk '{ for (i = NR == 1 ? 7 : 0; i < 8; i++) print }' >train.csv
    make_table regression 1000 2 >test.csv
    local shard_rows
    for shard_rows in 100000 1600; do
        covey_on 2 train train.csv --target y -o model.h5 --member gbt:trees=300,rate=0.2 --folds 4 \
            --shard-rows "$shard_rows" --json >summary.json
        expect_scores model.h5 test.csv ".rmse < 1.3 * $(jq .score summary.json)"
    done
}

test_a_table_of_eight_different_rows_is_learned() {
    awk 'BEGIN { print "a,b,c,y"; for (i = 0; i < 800; i++)
        print i % 2 "," int(i / 2) % 2 "," int(i / 4) % 2 "," (i % 8 == 3 || i % 8 == 4 ? "yes" : "no") }' >train.csv
    covey train train.csv --target y -o model.h5 --preset fast
    expect_scores model.h5 train.csv '.accuracy == 1 and .log_loss < 0.1'
}

# Most cells are blank, which alone means a target of 0. The rest have so many levels.
test_an_unseen_level_is_not_a_blank() {
    local levels kind
    printf '%s\n' x,note,y 1,novel,10 >unseen.csv
    printf '%s\n' x,note,y 1,,0 >blank.csv
    for levels in 3 400 5000; do
        awk -v levels="$levels" 'BEGIN { print "x,note,y"; for (i = 0; i < 30000; i++)
            print i % 7 "," (i % 3 ? ",0" : "n" int(i / 3) % levels ",10") }' >train.csv
        for kind in gbt:trees=60,rate=0.2 forest:trees=3 linear; do
            covey train train.csv --target y --task regress -o model.h5 --folds 1 --member "$kind"
            expect_scores model.h5 blank.csv '.mae < 1'
            expect_scores model.h5 unseen.csv '.mae < 4'
        done
    done
}

test_classes_come_out_exact_or_with_a_warning() {
    make_tables binary
    local classes
    for classes in '+ -' '10mg 20mg' '=A1 no'; do
        sed "s/yes\$/${classes% *}/; s/no\$/${classes#* }/" train.csv >renamed.csv
        covey train renamed.csv --target y -o model.h5 "${quick[@]}"
        expect_status 0 covey predict model.h5 test.csv -o -
        [[ $(tail -n +2 stdout | cut -d, -f1 | sort -u | xargs -d '\n') == "${classes/=/\'=}" ]]
        [[ $(grep -c 'warning: .*apostrophe' stderr) == $([[ $classes == =* ]] && echo 1 || echo 0) ]]
    done
}

test_an_import_that_lost_the_text_of_levels_is_refused() {
    awk 'BEGIN { print "dose,y"; for (i = 0; i < 90; i++) print (i % 3 ? i % 3 " mg" : "placebo") "," i % 3 + 0.5 }' >t.csv
    covey train t.csv --target y -o model.h5 --folds 1 --member linear
    grep -v placebo t.csv >dosed.csv
    covey import dosed.csv -o dosed.h5
    expect_refusal 2 'the import has lost their text' covey eval model.h5 dosed.h5
    covey import dosed.csv -o dosed.h5 --categorical dose
    expect_scores model.h5 dosed.h5 '.rmse < 0.1'
}

test_a_placeholder_is_replaced_only_under_a_fitting_name() {
    make_tables binary
    echo pending | tee model.h5 out.csv >notes.txt
    covey train train.csv --target y -o model.h5 "${quick[@]}"
    covey predict model.h5 test.csv -o out.csv
    [[ $(wc -l <out.csv) == 501 ]]
    expect_refusal 2 'notes.txt is a file of another kind' covey predict model.h5 test.csv -o notes.txt
    printf 'a\n1\n' >out.csv
    expect_refusal 2 'out.csv is a file of another kind' covey predict model.h5 test.csv -o out.csv
}

test_options_that_cannot_apply_are_refused() {
    make_tables binary
    covey import train.csv -o train.h5
    local train=(train train.h5 --target y -o model.h5 "${quick[@]}")
    expect_refusal 2 '--target is given twice' covey "${train[@]}" --target colour
    expect_refusal 2 "--trace can't apply" covey "${train[@]}" --trace t.h5 --no-trace
    expect_refusal 2 "--history can't apply" covey "${train[@]}" --history . --no-history
    expect_refusal 2 "--decimal can't apply" covey "${train[@]}" --decimal ,
    expect_refusal 2 "--no-header can't apply" covey info train.h5 --no-header
    expect_refusal 2 "--precision can't apply" covey plan train.h5 --target y --ranks 2 --precision float32
    tr , : <test.csv >colons.csv
    covey "${train[@]}" --valid colons.csv --delimiter :
    expect_refusal 2 "--encoding can't apply" covey predict model.h5 train.h5 -o p.csv --encoding latin1
}

test_row_numbers_of_r_are_no_features() {
    make_tables binary
    local name
    for name in rownames X; do
        awk -v name="$name" '{ print (NR == 1 ? name : NR - 1) "," $0 }' train.csv >numbered.csv
        covey info numbered.csv --json >columns.json
        expect_json columns.json '.columns[0].unusable | test("identifiers")'
    done
}

# Each row is sent only once the one before is answered.
test_rows_on_a_pipe_are_answered_as_they_come() {
    make_tables regression
    covey train train.csv --target y -o model.h5 --folds 2 --member gbt:trees=20
    { echo 'A title' && head -n 4 test.csv && echo ,,,, && tail -n 1 test.csv; } >rows.csv
    covey predict model.h5 rows.csv -o expected.csv
    mkfifo in out
    timeout 120 "$COVEY" predict model.h5 - -o - <in >out &
    exec 3>in 4<out
    local line answer
    head -n 2 rows.csv >&3
    while read -r line; do
        echo "$line" >&3
        [[ -s answers.csv ]] || { read -r -t 60 answer <&4 && echo "$answer" >answers.csv; }
        read -r -t 60 answer <&4
        echo "$answer" >>answers.csv
    done < <(tail -n +3 rows.csv)
    exec 3>&-
    wait $!
    cmp expected.csv answers.csv
}

run_tests
