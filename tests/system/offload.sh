#!/usr/bin/env bash
# covey predict --server.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/serving.sh
source "$COVEY_SOURCE/tests/support/serving.sh"

# Writes model.h5, many.csv and its predictions in local.csv.
make_job() {
    make_tables multiclass
    make_table multiclass "${1:-5000}" 3 >many.csv
    covey train train.csv --target y -o model.h5 -q "${small_ensemble[@]}" "${@:2}" >/dev/null
    covey predict model.h5 many.csv -o local.csv --keep a >/dev/null
}

offload() {
    covey predict model.h5 many.csv -o out.csv --keep a --json "$@" >summary.json 2>stderr
    cmp local.csv out.csv
}

test_both_protocols_give_the_same_bytes() {
    make_job
    start_server server model.h5
    local scheme
    for scheme in http grpc; do
        offload --server "$scheme://$address" --no-local
        expect_json summary.json '.mode == "offload" and [.shares[].rows] == [0, 5000]'
        offload --server "$scheme://$address/"
        expect_json summary.json '[.shares[].rows] | add == 5000'
    done
    offload --server "grpc://$address" --server "http://$address" --memory 1M
    expect_json summary.json '.shares[0].rows == 0'
    "$COVEY" predict model.h5 - -o - --keep a --server "grpc://$address" <many.csv | cmp - local.csv
    cp model.h5 other.h5
    covey predict other.h5 many.csv -o out.csv --keep a --server "grpc://$address/v2/models/model"
    cmp local.csv out.csv
}

test_text_dates_new_levels_and_quantiles_travel() {
    untidy_tables none
    covey train train.csv --target y -o model.h5 --member gbt:trees=20,patience=0 --folds 1 \
        --quantiles 0.2 --text note
    covey predict model.h5 test.csv -o local.csv --keep note --keep shop
    start_server server model.h5
    covey predict model.h5 test.csv -o out.csv --keep note --keep shop --server "grpc://$address" --no-local
    cmp local.csv out.csv
}

test_another_model_or_a_wrong_secret_is_refused() {
    make_job 600
    mkdir other
    covey train train.csv --target y -o other/model.h5 "${small_ensemble[@]}" --seed 1
    start_server other other/model.h5
    local scheme job=(covey predict model.h5 many.csv -o out.csv --no-local)
    for scheme in http grpc; do
        expect_refusal 2 "can't predict with model.h5: .*is at version" "${job[@]}" --server "$scheme://$address"
    done
    [[ ! -e out.csv ]]
    expect_refusal 2 'takes a URL' "${job[@]}" --server "$address"
    expect_refusal 2 'only with --server' "${job[@]}"
    expect_refusal 2 'one rank' covey_on 2 "${job[@]:1}" --server "http://$address"

    make_secrets
    start_server guarded model.h5 --token-file token --tls-cert cert.pem --tls-key key.pem
    for scheme in https grpcs; do
        expect_refusal 2 'certificate.*--tls-ca' "${job[@]}" --server "$scheme://$address" --token-file token
        expect_refusal 2 "needs the server's token" "${job[@]}" --server "$scheme://$address" --tls-ca cert.pem
        offload --server "$scheme://$address" --token-file token --tls-ca cert.pem --no-local
    done
}

has_rows() {
    curl --silent "http://$1/metrics" >metrics.prom && (($(metric metrics.prom rows_total) > 1000))
}

# The survivor is held back until the other has had rows and has met its fate.
test_a_server_that_dies_or_freezes_costs_only_time() {
    make_job 100000 --member gbt:trees=1000,patience=0
    start_server survivor model.h5
    local fate client survivor=$server survivors_url=grpc://$address
    for fate in KILL STOP; do
        start_server victim model.h5 --threads 1
        kill -STOP "$survivor"
        offload --server "http://$address" --server "$survivors_url" --no-local &
        client=$!
        await has_rows "$address"
        kill -$fate "$server"
        kill -CONT "$survivor"
        wait "$client"
        expect_json summary.json '[.shares[].rows] | add == 100000'
        rm victim.log
    done
    offload --server "grpc://$address" # frozen from the start
    expect_text stderr 'did not answer in time'
    kill -KILL "$server"
    wait "$server" || true
    offload --server "grpc://$address"
    expect_text stderr "warning: going on without grpc://$address"
    expect_refusal 1 'no server is left' covey predict model.h5 many.csv -o none.csv --server "http://$address" --no-local
    [[ ! -e none.csv ]]
}

is_unconnected() {
    curl --silent "http://$address/metrics" >metrics.prom &&
        [[ $(metric metrics.prom 'grpc",code="200"') == 1 && $(metric metrics.prom connections) == 1 ]]
}

test_a_connection_that_closed_while_the_table_was_read_is_made_again() {
    make_job 20000
    start_server server model.h5 --idle-timeout 2s
    {
        head -n 19000 many.csv
        await is_unconnected
        tail -n +19001 many.csv
    } | "$COVEY" predict model.h5 - -o out.csv --keep a --server "grpc://$address" --no-local
    cmp local.csv out.csv
}

# They stay on loopback and take a free port, since the last of an option counts.
test_the_examples_of_the_help_run() {
    make_job 100
    make_secrets
    cp many.csv new.csv
    local words
    while read -ra words; do
        [[ -z ${address:-} ]] || stop_server
        start_server "server${#words[@]}" "${words[@]:2}" --host 127.0.0.1
    done < <(examples_of serve | tac)
    read -ra words < <(examples_of predict | sed -n "s/localhost:8000/$address/p")
    expect_status 0 "${words[@]}" --no-local
}

run_tests
