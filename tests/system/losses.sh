#!/usr/bin/env bash
# What a model aims at: --loss, --quantiles, --metric, --monotone and --time.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

booster=gbt:trees=200,rate=0.1,leaves=8,patience=15
learners=("$booster" "$booster,span=all" 'mlp:hidden=32,epochs=20,embed=0' linear)

# tables FORMULA: of x and z, which are even in [0, 1), and of u and v, which are too but are hidden.
# The column `truth` is the formula's variable of that name.
tables() {
    local part
    for part in train:1 test:2; do
        awk -v seed="${part#*:}" "$uniform"'BEGIN { state = 7919 * seed; print "x,z,truth,y"
            for (row = 0; row < 4000; row++) { x = uniform(); z = uniform(); u = uniform(); v = uniform(); '"$1"'
                print x "," z "," truth "," y } }' >"${part%:*}.csv"
    done
}

# expect_rows NAME AWK-PROGRAM: it sees x, z, truth and y of test.csv, and then NAME.csv.
expect_rows() {
    paste -d , test.csv "$1.csv" | tail -n +2 | awk -F, "$2" || fail "$1.csv fails: $2"
}

# shellcheck disable=SC2016 # for awk
expect_near_truth() {
    expect_rows "$1" '{ miss += ($5 - $3) ^ 2; size += $3 ^ 2 } END { print sqrt(miss / size); exit miss > '"$2"' ^ 2 * size }'
}

test_the_absolute_loss_finds_the_median_with_every_learner() {
    tables 'truth = 1 + 2 * x; y = truth + (v < 0.2 ? 20 * u : v < 0.4 ? -u : 0.2 * (u - 0.5))'
    local learner
    for learner in "${learners[@]}"; do
        fit_and_predict model 2 train.csv --ignore truth --loss absolute --member "$learner"
        expect_json model.json '.metric == "mae"'
        expect_near_truth model 0.04
    done
}

test_poisson_and_tweedie_find_a_mean_that_multiplies_with_every_learner() {
    tables 'truth = exp(3 * x - 1); y = 0; for (t = -log(1 - u); t < truth; t -= log(1 - uniform())) y++'
    local learner loss
    for loss in poisson tweedie:1.3; do
        for learner in "${learners[@]}"; do
            fit_and_predict model 2 train.csv --ignore truth --loss "$loss" --member "$learner"
            expect_near_truth model 0.12
        done
    done
    fit_and_predict model 1 train.csv --ignore truth --loss poisson --member linear
    local deviance
    # shellcheck disable=SC2016 # for awk
    deviance=$(expect_rows model '{ sum += 2 * (($4 ? $4 * log($4 / $5) : 0) - $4 + $5) } END { print sum / NR }')
    expect_scores model.h5 test.csv "(.poisson_deviance / $deviance - 1 | fabs) < 1e-4"
}

# shellcheck disable=SC2016 # for awk
test_counts_and_amounts_at_zero_are_never_predicted_below_it() {
    local formula
    for formula in 'y = int(x ^ 6 * 90 * u)' 'y = x > 0.7 ? 9.5 * u : 0'; do
        tables "truth = 0; $formula"
        fit_and_predict model 1 train.csv --task regress --member linear
        expect_rows model '$5 < 0 { exit 1 } $5 == 0 { zeros++ } END { exit !zeros }'
    done
    tables 'truth = 0; y = x ^ 6 * 90 * u - 0.01'
    fit_and_predict model 1 train.csv --member linear
    expect_rows model '$5 < -1 { below++ } END { exit !below }'
}

# shellcheck disable=SC2016 # for awk
test_quantiles_follow_the_spread_cover_their_share_and_never_cross() {
    tables 'truth = 0.2 + 4 * z; y = x + truth * (u - 0.5)'
    local learner slack
    for learner in "${learners[@]}"; do
        fit_and_predict model 2 train.csv --ignore truth --quantiles 0.9,0.1,0.5,0.51 --member "$learner"
        [[ $(head -n 1 model.csv) == prediction,q_0.1,q_0.5,q_0.51,q_0.9 ]]
        expect_rows model '$6 > $7 || $7 > $8 || $8 > $9 { exit 1 }'
        expect_rows model '{ width[$2 < 0.5] += $9 - $6 } END { exit width[0] < 1.7 * width[1] }'
        # Three standard errors: span=all is calibrated on a hold-out of 400 rows.
        [[ $learner == *span=all* ]] && slack=0.075 || slack=0.045
        expect_scores model.h5 test.csv "all(.quantiles[]; (.covered - .quantile | fabs) < $slack)"
    done
    covey_on 3 predict model.h5 test.csv --mode model -o divided.csv
    cmp model.csv divided.csv
    need_tools h5dump
    covey predict model.h5 test.csv -o predicted.h5
    h5dump -m %.17g -y -w 1 -o last -d q_0.9 predicted.h5 >/dev/null
    paste -d , <(tr -d ' ,' <last | grep .) <(tail -n +2 model.csv) | awk -F, '$1 != $6 { exit 1 } END { exit NR != 4000 }'
}

test_a_metric_moves_the_threshold_to_where_it_is_best() {
    tables 'truth = 0.3 * x ^ 3; y = u < truth ? "yes" : "no"'
    local options=(--ignore truth --member "$booster" --member linear) metric
    fit_and_predict plain 1 train.csv "${options[@]}"
    expect_scores plain.h5 test.csv '.f1 < 0.1 and .balanced_accuracy < 0.55'
    fit_and_predict model 2 train.csv "${options[@]}" --metric f1
    expect_scores model.h5 test.csv '.f1 > 0.26'
    # shellcheck disable=SC2016 # for awk
    expect_json scores.json ".classes == [\"no\", \"yes\"] and .confusion == $(expect_rows model '{ n[$4 $5]++ }
        END { printf "[[%d,%d],[%d,%d]]", n["nono"], n["noyes"], n["yesno"], n["yesyes"] }')"
    for metric in balanced_accuracy auc average_precision accuracy; do
        fit_and_predict model 1 train.csv "${options[@]}" --metric "$metric"
        expect_json model.json ".metric == \"$metric\" and .score >= ([.members[].score] | max) - 1e-6"
        expect_scores model.h5 test.csv "(.$metric - $(jq .score model.json) | fabs) < 0.05"
    done
    tables 'truth = 0; y = u < 0.15 * x ? "a" : u > 1 - 0.15 * z ? "b" : "c"'
    fit_and_predict model 1 train.csv "${options[@]}" --metric balanced_accuracy
    expect_scores model.h5 test.csv '.balanced_accuracy > 0.43'
}

# shellcheck disable=SC2016 # for awk
test_a_direction_holds_for_the_whole_ensemble() {
    tables 'truth = 0; y = x + 0.4 * sin(12 * x) - z * x + 0.3 * sin(9 * z) + u'
    local way
    awk 'BEGIN { print "x,z"; for (i = 0; i <= 60; i++) for (j = 0; j <= 60; j++) print (i - 5) / 50 "," (j - 5) / 50 }' >grid.csv
    awk -F, -v OFS=, '{ $3 = NR == 1 ? "other" : NR % 7; $1 = NR % 50 ? $1 : ""; print }' train.csv >gaps.csv
    sed -i '1s/$/,other/; 2,$s/$/,3/' grid.csv
    for way in "--preset fast --stack" "--member $booster,span=all,leaves=40 --member mlp:epochs=2" "--member $booster,random=1,features=all"; do
        # shellcheck disable=SC2086 # several words
        covey_on 2 train gaps.csv --target y -o model.h5 --monotone x:+ --monotone z:- $way
        covey predict model.h5 grid.csv -o - | awk 'NR > 1 { n = NR - 2; p[n] = $1
            if ((n % 61 && $1 > p[n - 1]) || (n >= 61 && $1 < p[n - 61])) exit 1 }
            END { exit !(p[60 * 61] - p[60] > 0.7) }'
    done
}

test_time_is_validated_forward_and_the_newest_rows_are_still_learned() {
    tables 'x = row / 4000; truth = z + (x > 0.9 ? 3 : 0); y = truth + 0.2 * u'
    local way
    for way in "--member $booster" "--member $booster,span=all --shard-rows 1500"; do
        # shellcheck disable=SC2086 # several words
        fit_and_predict one 1 train.csv --ignore truth --time x $way --member linear:penalty=1e6
        # shellcheck disable=SC2086
        fit_and_predict three 3 train.csv --ignore truth --time x $way --member linear:penalty=1e6
        cmp one.h5 three.h5
        expect_json one.json '.score > 1.9 and .folds == 1'
        expect_scores one.h5 test.csv '.rmse < 0.45'
    done
    fit_and_predict random 1 train.csv --ignore truth --member "$booster"
    expect_json random.json '.score < 0.2'
}

test_a_running_number_whose_order_matters_is_a_feature() {
    awk 'BEGIN { print "day,z,y"; for (r = 0; r < 600; r++) print r "," r % 7 "," 3 * (r > 200) + r % 5 / 50 }' |
        tee train.csv >test.csv
    local way
    for way in --time=day --monotone=day:+; do
        fit_and_predict model 1 train.csv "$way" --member "$booster"
        expect_scores model.h5 test.csv '.rmse < 0.4'
    done
}

test_what_cannot_be_done_is_refused() {
    tables 'truth = u < 0.3 ? "a" : u < 0.6 ? "b" : "c"; y = x - 0.5'
    local message options
    while IFS='|' read -r message options; do
        # shellcheck disable=SC2086 # several words
        expect_refusal 2 "$message" covey train train.csv -o model.h5 $options
    done <<END
never below 0|--target y --loss poisson
must be one of squared|--target y --loss logistic
its power, from|--target y --loss tweedie:2
Drop --loss|--target truth --loss absolute
have no quantiles|--target truth --quantiles 0.5
from 0.001 to 0.999|--target y --quantiles 10,90
is not for the numbers|--target y --metric auc
COL:\+ or COL:-|--target y --monotone x
holds categories|--target y --monotone truth:+
both directions|--target y --monotone x:+ --monotone x:-
of two classes|--target truth --monotone x:+
holds categories|--target y --time truth
Drop one of them|--target y --time x --group truth
Drop span=all|--target y --time x --member linear:span=all
not among --quantiles|--target y --member gbt:quantile=0.3
END
}

run_tests
