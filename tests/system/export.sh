#!/usr/bin/env bash
# covey export, against the real onnxruntime. ONNX_PYTHON names a Python that has it.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

python=${ONNX_PYTHON:-python3}
"$python" -c 'import onnxruntime' 2>/dev/null || skip "set ONNX_PYTHON to a Python with onnxruntime"

# With one fold every member keeps its weight, so each kind shows in the result.
every_kind=("${small_ensemble[@]:2}" --folds 1)

# awkward TASK ROWS SEED: adds Unix times a second apart, dates, 300 levels, truth values and -999.
# Columns are named like the graph's outputs and its own values. Seed 2 also has unseen levels,
# other spellings, infinities, and gaps where seed 1 has none.
awkward() {
    make_table "$@" | awk -F, -v OFS=, -v later=$(($3 == 2)) '
        NR == 1 { print "prediction,prediction_,probability,_0,y,time,day,größe,flag,__1"; next }
        {
            time = sprintf("%.0f", 1700000000 + int(3 * $1))
            day = NR % 9 ? sprintf("2024-02-%02d", 14 + 3 * $2) : ""
            flag = $1 + $4 > 0 ? "true" : "false"
            level = "é" (int(40 * $1 + 1000) + NR % 150)
            marked = NR % 5 ? $1 + $4 : -999
            if (later && NR % 7 == 0) $3 = NR % 2 ? "mauve" : ""
            if (later && NR % 11 == 0) $1 = NR % 3 ? "" : NR % 2 ? "inf" : "-1e300"
            if (later && NR % 3 == 0) flag = toupper(flag)
            if (later && NR % 5 == 0) $3 = toupper($3)
            if (NR % 13 == 0) level = NR % 2 ? "" : later ? "novel" : level
            print $0, time, day, level, flag, marked
        }'
}

expect_agreement() {
    fit_and_predict model 1 train.csv "$@"
    covey export model.h5 -o model.onnx --json >exported.json
    limited "$python" "$COVEY_SOURCE/tests/support/run-onnx.py" model.onnx test.csv model.csv
}

test_every_kind_agrees_on_awkward_tables() {
    local task
    for task in binary multiclass regression; do
        awkward "$task" 1000 1 >train.csv
        awkward "$task" 400 2 >test.csv
        expect_agreement "${every_kind[@]}" --na -999
        expect_json exported.json '[.inputs[].input] == ["prediction__", "prediction_",
            "probability_", "_0", "time", "day", "größe", "flag", "__1"]'
    done
}

test_generated_features_agree() {
    local signal
    for signal in level pair date ratio gap; do
        untidy_tables "$signal"
        awk -F, -v OFS=, 'NR > 1 && NR % 9 == 0 { $2 = "" } NR > 1 && NR % 13 == 0 { sub(/^[sfp]/, "new", $2); sub(/^20/, "19", $2) } 1' test.csv >gaps.csv
        mv gaps.csv test.csv
        expect_agreement --folds 2 --member gbt:trees=40,features=all
        expect_agreement --folds 1 --member mlp:hidden=8,epochs=2,features=all --member linear
    done
}

test_losses_quantiles_and_thresholds_agree() {
    make_tables regression
    expect_agreement "${every_kind[@]}" --quantiles 0.1,0.5,0.52,0.9 --loss absolute
    awk -F, -v OFS=, 'NR > 1 { $NF = $NF < 0 ? 0 : $NF } 1' train.csv >amounts.csv
    mv amounts.csv train.csv
    expect_agreement "${every_kind[@]}" --loss tweedie
    expect_agreement --folds 2 --member linear --quantiles 0.2
    make_tables multiclass
    expect_agreement --folds 2 --member tree:depth=1 --metric balanced_accuracy
}

test_columns_with_infinities_in_training_agree() {
    make_table regression 500 1 | awk -F, -v OFS=, 'NR % 50 == 0 { $1 = "-inf"; $4 = "3e38" } 1' |
        tee test.csv >train.csv
    expect_agreement "${every_kind[@]}"
}

test_folds_temperature_and_stacked_levels_agree() {
    make_tables multiclass
    expect_agreement --folds 3 --member tree:depth=1 --member tree:depth=2 --stack
    expect_json model.json 'any(.members[]; .level == 1 and .weight > 0)'
    expect_agreement --folds 3 --member gbt:trees=3
    covey info model.h5 --json >info.json
    expect_json info.json '.temperature != 1'
}

test_means_that_tie_with_the_edges_of_a_stacked_level_agree() {
    make_table regression 800 1 | sed 's/\.[0-9]*$//' | tee test.csv >train.csv
    expect_agreement --task regress --folds 3 --member extra:trees=10,columns=0.25 --stack
    expect_json model.json 'any(.members[]; .level == 1 and .weight > 0 and .kind != "linear")'
}

test_tables_of_one_kind_of_column_and_numbered_classes_agree() {
    make_table binary 400 1 | sed 's/yes$/7/; s/no$/-2.5/' | tee test.csv >train.csv
    expect_agreement "${every_kind[@]}" --ignore colour
    expect_agreement "${every_kind[@]}" --ignore a --ignore b --ignore noise
}

# Its rows are those of the training, so that cells of 17 digits lie right on the trees' splits.
test_the_example_of_the_manual_agrees() {
    "$python" -c 'import pandas; assert int(pandas.__version__.split(".")[0]) >= 2' || [[ -n ${CI:-} ]] ||
        not_run "$python has no pandas 2"
    awk 'BEGIN { print "x,day,y"; for (i = 1; i <= 400; i++)
        printf "%.17g,%s,%d\n", sin(i), i % 9 ? "2024-02-1" i % 7 (i % 2 ? "" : " 10:00:00") : "NA", i % 23 }' >new.csv
    covey train new.csv --target y --task regress -o model.h5 --folds 1 --member tree --no-history
    covey predict model.h5 new.csv -o expected.csv
    covey export model.h5 -o model.onnx --json >exported.json
    expect_json exported.json '[.inputs[].kind] == ["number", "date"]'
    # shellcheck disable=SC2016 # Markdown's fences
    sed -n '/^```python/,/^```$/{/^```/!p}' "$COVEY_SOURCE/docs/export.md" >example.py
    echo 'assert abs(prediction - pandas.read_csv("expected.csv").prediction).max() < 1e-4' >>example.py
    limited "$python" example.py
}

test_a_refused_export_changes_nothing() {
    make_tables binary
    covey train train.csv --target y -o model.h5 --member tree --folds 1
    cp model.h5 before.h5
    expect_refusal 2 'is a Covey model' covey export model.h5 -o ./model.h5
    cmp model.h5 before.h5
    expect_refusal 2 'needs a path' covey export model.h5 -o -
    test ! -e ./-
    covey export model.h5 -o model.onnx
    cp model.onnx earlier
    (ulimit -f 4 && expect_refusal 1 'model.onnx' covey export model.h5 -o model.onnx)
    cmp earlier model.onnx
    test ! -e model.onnx.partial
}

run_tests
