#!/usr/bin/env bash
# Train, predict, eval and info, on each task and with each kind of member.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# The true classes and the predictions side by side: y, prediction, then the probabilities.
join_truth() {
    cut -d, -f5 test.csv | paste -d, - "$1"
}

test_binary_with_the_default_ensemble() {
    make_tables binary
    covey_on 2 train train.csv --target y -o model.h5 >printed 2>&1
    expect_text printed 'classification.* 2 classes'
    expect_text printed '[Ww]eight'
    covey_on 2 predict model.h5 test.csv -o predictions.csv
    expect_text predictions.csv '^prediction,p_no,p_yes$'

    local auc
    auc=$(join_truth predictions.csv | awk -F, '
        NR > 1 { if ($1 == "yes") yes[++m] = $4; else no[++n] = $4 }
        END { for (i in yes) for (j in no) wins += (yes[i] > no[j]) + (yes[i] == no[j]) / 2
              printf "%.12f", wins / (m * n) }')
    expect_scores model.h5 test.csv ".accuracy > 0.9 and (.auc - $auc | fabs) < 1e-9"
}

test_multiclass_scores_follow_from_the_predictions() {
    make_tables multiclass
    fit_and_predict model 2 train.csv "${small_ensemble[@]}"
    expect_json model.json '.task == "multiclass" and .rows == 1500 and .folds == 3'
    expect_json model.json '([.members[].weight] | add - 1 | fabs) < 1e-9'
    expect_json model.json '.score <= ([.members[].score] | min) + 1e-9'

    local expected
    expected=$(join_truth model.csv | awk -F, '
        NR == 1 { for (i = 3; i <= NF; i++) column[$i] = i; next }
        { sum = $3 + $4 + $5
          if (sum < 0.999999 || sum > 1.000001) exit 1
          for (i = 3; i <= NF; i++) if ($i > $column["p_" $2]) exit 1
          loss -= log($column["p_" $1]); hits += $1 == $2 }
        END { printf "(.log_loss - %.12f | fabs) + (.accuracy - %.12f | fabs)",
                     loss / (NR - 1), hits / (NR - 1) }')
    expect_scores model.h5 test.csv ".rows == 500 and .accuracy > 0.8 and $expected < 1e-6"
}

test_regression_scores_follow_from_the_predictions() {
    make_tables regression
    fit_and_predict model 2 train.csv "${small_ensemble[@]}"
    expect_json model.json '.task == "regression"'

    local expected
    expected=$(join_truth model.csv | awk -F, '
        NR > 1 { n++; e = $1 - $2; squares += e * e; sizes += e < 0 ? -e : e; s += $1; ss += $1 * $1 }
        END { printf "([.rmse - %.12f, .mae - %.12f, .r2 - %.12f] | map(fabs) | max)",
                     sqrt(squares / n), sizes / n, 1 - squares / (ss - s * s / n) }')
    expect_scores model.h5 test.csv ".r2 > 0.9 and $expected < 1e-6"
}

test_each_kind_learns_on_its_own() {
    make_tables binary
    local member
    for member in tree forest:trees=20 extra:trees=20 gbt:trees=60 mlp:hidden=32,epochs=40 linear; do
        covey train train.csv --target y -o model.h5 --folds 1 --member "$member"
        expect_scores model.h5 test.csv '.accuracy > 0.83'
    done
}

test_task_overrules_the_inference() {
    make_table binary 300 1 | sed 's/yes$/1/; s/no$/0/' >train.csv
    covey train train.csv --target y -o model.h5 --member linear --json >inferred.json
    covey train train.csv --target y -o model.h5 --member linear --json --task regress >forced.json
    expect_json inferred.json '.task == "binary"'
    expect_json forced.json '.task == "regression"'
}

test_info_describes_a_model_and_a_table() {
    make_tables regression
    covey train train.csv --target y -o model.h5 --member gbt:trees=30
    covey info model.h5 --json >info.json
    expect_json info.json '.members[0].kind == "gbt"'
    expect_json info.json '.features | sort_by(.importance) | map(.name) | .[0] == "noise" and .[3] == "a"'
    covey info train.csv >printed
    expect_text printed 'colour.*categor'
}

test_the_trace_has_spans_of_each_task() {
    make_tables binary
    fit_and_predict model 2 train.csv "${small_ensemble[@]}"
    expect_json model.json '(.tasks | length) == 18 and (.not_waited_for - [0, 1, 2]) == []'
    local field
    for field in task start end; do
        h5dump --noindex --width=1 --format=%.9f -d "/spans/$field" -o "$field" model.trace.h5
    done
    paste task start end | tr -d , | awk '
        NF == 3 { if ($3 < $2) exit 1; seen[$1] }
        END { for (task = 0; task < 18; task++) if (!(task in seen)) exit 1 }'
}

test_only_the_outputs_are_left() {
    make_tables binary
    covey_on 2 train train.csv --target y -o model.h5 --member linear --no-trace
    covey_on 2 predict model.h5 test.csv -o out.h5 --trace elsewhere.h5
    [[ $(echo ./*) == "./elsewhere.h5 ./model.h5 ./out.h5 ./test.csv ./train.csv" ]]
    h5dump --header -d /probability out.h5 >header
    expect_text header '\( 500, 2 \)'
}

run_tests
