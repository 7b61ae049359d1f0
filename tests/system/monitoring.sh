#!/usr/bin/env bash
# What a job tells while it runs: warnings in its log, and metrics for Prometheus.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

need_tools promtool

train=(train train.csv --target y -o model.h5 --no-history)
endless=("${train[@]}" --folds 2 --threads 1 --member 'mlp:epochs=100000,patience=0'
    --prometheus job.prom)

# has_metric PATTERN VALUE
has_metric() {
    [[ -e job.prom && $(metric job.prom "$1") == "$2" ]]
}

is_working() {
    [[ -e job.prom && $(metric job.prom 'phase_seconds.*"fit"') != 0 ]]
}

start_endless_job() {
    make_tables binary
    start_on 2 "${endless[@]}" "$@"
    launcher=$!
    trap 'kill -KILL "$(<pid.0)" "$(<pid.1)"' EXIT
    await is_working
}

stop_endless_job() {
    local status=0
    kill -TERM "$(<pid.0)"
    wait "$launcher" || status=$?
    trap - EXIT
    ((status == 75))
}

test_a_silent_rank_is_announced_even_without_a_trace() {
    start_endless_job --quiet --no-trace
    has_metric 'state.*"running"' 1
    kill -STOP "$(<pid.1)"
    await grep -q 'warning: rank 1 on .* has been silent for' stderr
    await has_metric node_silent_ranks 1
    promtool check metrics <job.prom
    kill -CONT "$(<pid.1)"
    await grep -q 'warning: rank 1 on .* answers again' stderr
    await has_metric job_silent_ranks 0
    stop_endless_job
    has_metric 'state.*"stopped"' 1
    [[ $(echo job.*) == job.prom ]]
}

# The stop must find the main thread waiting for messages, as it is nearly all the time.
stall_until_warned() {
    kill -STOP "$(<pid.0)" "$(<pid.1)"
    sleep 3.2
    kill -CONT "$(<pid.0)" "$(<pid.1)"
    sleep 0.5
    grep -q 'warning: rank 0 on .* stood still for' stderr
}

test_a_suspended_job_is_announced_and_reported() {
    start_endless_job
    await stall_until_warned
    stop_endless_job
    covey report model.trace.h5 --json >report.json
    expect_json report.json 'any(.findings[]; .kind == "frozen_rank" and .ranks == [0] and
        .cost_seconds > 1.5 and (.text | contains("or the whole job")))'
}

crawl_until_warned() {
    crawl pid.1 0.2
    grep -q 'warning: rank 1 on .* is slow' stderr && has_metric job_slow_ranks 1
}

test_a_slow_rank_is_announced() {
    start_endless_job
    await crawl_until_warned
    expect_json <(metric job.prom node_slowdown_ratio) '. > 1'
    stop_endless_job
}

# Each version must be a new file, or a reader could find half of one.
test_metrics_are_replaced_whole_and_readable_by_all() {
    umask 077
    start_endless_job
    local before
    ln job.prom held
    before=$(<held)
    await test ! job.prom -ef held
    [[ $(<held) == "$before" && $(stat --format=%a job.prom) == 644 ]]
    expect_json <(metric job.prom heartbeat) ". > $(metric held heartbeat)"
    expect_refusal 2 'another job is writing job.prom' covey train train.csv --target y \
        -o other.h5 --prometheus job.prom
    stop_endless_job
}

test_the_last_metrics_agree_with_the_report() {
    make_tables binary
    local model=$'a"\\\n.h5' name
    SLURM_JOB_ID=77 covey_on 2 "${train[@]}" "${small_ensemble[@]}" -o "$model" --trace trace.h5 \
        --prometheus job.prom
    promtool check metrics <job.prom
    has_metric 'state.*slurm_job="77",command="train",state="finished"' 1
    grep -F 'output="a\"\\\n.h5"' job.prom
    covey report trace.h5 --prometheus report.prom
    for name in tasks_total job_ranks 'phase_seconds.*"fit"'; do
        expect_json <(metric job.prom "$name") ". > 0 and (. - $(metric report.prom "$name") | fabs) < 1e-6"
    done
}

test_predictions_and_products_have_metrics_too() {
    make_tables binary
    covey "${train[@]}" --member tree
    covey predict model.h5 test.csv -o - --prometheus job.prom >predictions.csv
    has_metric 'state.*"predict".*"finished"' 1
    make_factors 50 50 50
    covey_on 3 matmul A.h5:/A B.h5:/B -o C.h5:/C --prometheus job.prom
    has_metric 'job_ranks.*"matmul"' 3
    expect_refusal 2 absent covey "${train[@]}" --weight absent --prometheus job.prom
    has_metric 'state.*"failed"' 1
}

test_metrics_never_replace_a_file_of_the_job() {
    make_tables binary
    covey "${train[@]}" --member tree -o old.h5
    cksum ./*.* >before
    local name
    for name in train.csv ./model.h5 model.trace.h5 model.trace.h5.live old.h5 absent/job.prom; do
        expect_refusal 2 "$name" covey "${train[@]}" --prometheus "$name"
    done
    cksum ./*.* | cmp - before
}

test_a_job_outlives_the_folder_of_its_metrics() {
    mkdir metrics
    ln -s metrics/job.prom job.prom
    start_endless_job --prometheus metrics/job.prom
    mv metrics gone
    await grep -q 'warning: the metrics are out of date' stderr
    stop_endless_job
}

test_the_example_alerts() {
    promtool check rules "$COVEY_SOURCE/jobs/prometheus/alerts.yml"
    promtool test rules "$COVEY_SOURCE/tests/support/alerts-test.yml"
}

test_the_manual_and_the_alerts_name_real_metrics() {
    limited "$COVEY_BUILD/tests/support/make-trace" run.h5
    covey report run.h5 --prometheus job.prom
    awk '$2 == "TYPE" { print $3 }' job.prom | sort >real
    grep -oE '\bcovey_(job|node)_\w+' "$COVEY_SOURCE/docs/monitoring.md" | sort -u | diff - real
    grep -oE '[ (]covey_\w+' "$COVEY_SOURCE/jobs/prometheus/alerts.yml" | cut -c 2- | sort -u >used
    [[ -s used && -z $(comm -23 used real) ]]
}

run_tests
