#!/usr/bin/env bash
# covey serve, with real clients and with bare sockets.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/serving.sh
source "$COVEY_SOURCE/tests/support/serving.sh"

row='{"id": "r1", "inputs": [
    {"name": "colour", "datatype": "BYTES", "shape": [2], "data": ["red", "blue"]},
    {"name": "a", "datatype": "FP64", "shape": [2, 1], "data": [[0.25], [-1]]},
    {"name": "b", "datatype": "FP64", "shape": [2], "data": [null, 2]},
    {"name": "noise", "datatype": "INT32", "shape": [2], "data": [0, 1]}]}'

need_clients() {
    [[ -x ${COVEY_CLIENTS:-}/grpcurl ]] || skip "this needs grpcurl and tritonclient in COVEY_CLIENTS"
}

# train_trees TASK NAME [OPTION...]
train_trees() {
    make_tables "$1"
    covey train train.csv --target y -o "$2.h5" --member gbt:trees=60 --folds 2 -q "${@:3}" >/dev/null
}

# The probabilities of $row, in one list.
predict_row() {
    printf 'a,b,colour,noise\n0.25,,red,0\n-1,2,blue,1\n' | "$COVEY" predict "$1" - -o - |
        tail -n +2 | cut -d, -f2- | paste -sd, | sed 's/.*/[&]/'
}

request() {
    limited curl --silent --show-error "$@"
}

sockets() {
    limited python3 -B "$COVEY_SOURCE/tests/system/serve_sockets.py" "$1" "$address" "$server" "$row"
}

test_tritonclient_gets_the_numbers_of_predict() {
    need_clients
    local name
    for name in binary multiclass regression; do
        make_tables $name
        covey train train.csv --target y -o $name.h5 "${small_ensemble[@]}" -q
        mv test.csv $name.rows
    done
    train_trees regression quantiles --quantiles 0.1,0.9
    mv test.csv quantiles.rows
    untidy_tables text
    covey train train.csv --target y -o 'wörds 1.h5' --member gbt:trees=30 --folds 2 -q
    mv test.csv 'wörds 1.rows'
    for name in *.h5; do
        [[ $name == *trace* ]] || covey predict "$name" "${name%.h5}.rows" -o "${name%.h5}.csv"
    done
    start_server server {binary,multiclass,regression,quantiles,'wörds 1'}.h5
    limited "$COVEY_CLIENTS/python" -B "$COVEY_SOURCE/tests/system/serve_clients.py" "$address"
    stop_server
    ! grep warning server.log || fail "Unchanged rows gave a warning."
}

test_curl_and_grpcurl_get_them_too() {
    need_clients
    train_trees multiclass model
    start_server server model.h5
    local version expected
    expected=$(predict_row model.h5)
    for version in --http1.0 --http1.1 --http2 --http2-prior-knowledge; do
        request $version "http://$address/v2/models/model/infer" -d "$row" >answer.json
        # shellcheck disable=SC2016 # for jq
        expect_json answer.json '.id == "r1" and .outputs[1].data == $p and .outputs[1].shape == [2, 3]
            and .outputs[0].data == ["high", "low"]' --argjson p "$expected"
    done
    local call=(limited "$COVEY_CLIENTS/grpcurl" -plaintext -import-path "$COVEY_SOURCE/src/protocol"
        -proto inference.proto -d)
    "${call[@]}" '{"model_name": "model", "inputs": [
        {"name": "colour", "datatype": "BYTES", "shape": [2], "contents": {"bytes_contents": ["cmVk", "Ymx1ZQ=="]}},
        {"name": "a", "datatype": "FP32", "shape": [2], "contents": {"fp32_contents": [0.25, -1]}},
        {"name": "b", "datatype": "FP64", "shape": [2], "contents": {"fp64_contents": ["NaN", 2]}},
        {"name": "noise", "datatype": "INT8", "shape": [2], "contents": {"int_contents": [0, 1]}}]}' \
        "$address" inference.GRPCInferenceService/ModelInfer >answer.json
    # shellcheck disable=SC2016 # for jq
    expect_json answer.json '.outputs[1].contents.fp64Contents == $p' --argjson p "$expected"
    expect_status 69 "${call[@]}" '{"name": "modle"}' "$address" inference.GRPCInferenceService/ModelMetadata
    expect_text stderr 'there is no model "modle". Did you mean "model"'

    request "http://$address/metrics" >metrics.prom
    [[ $(metric metrics.prom 'rows_total') == 10 && $(metric metrics.prom 'code="404"') == 1 ]]
    ! command -v promtool >/dev/null || promtool check metrics <metrics.prom
    stop_server
    expect_json server.out '. == {requests: 5, refused: 1, rows: 10}'
}

test_bad_requests_get_errors_and_it_goes_on() {
    train_trees binary model
    start_server server model.h5 --max-body 64K --max-rows 100 --max-connections 20 --idle-timeout 3s
    sockets refusals
    sockets limits
    stop_server
}

test_requests_that_arrive_together_share_a_batch() {
    need_tools h2load
    train_trees binary model
    start_server server model.h5 --threads 1
    echo "$row" >row.json
    limited h2load -n 2000 -c 2 -m 200 -d row.json "http://$address/v2/models/model/infer" >load.txt
    request "http://$address/metrics" >metrics.prom
    local answered
    answered=$(metric metrics.prom 'http",code="200"')
    ((answered > 1800 && $(metric metrics.prom batches_total) < answered / 2)) # the rest met the limit on streams
    sockets company
}

test_an_unbatched_request_is_predicted_alone() {
    need_tools h2load
    train_trees binary model
    start_server server model.h5 --threads 1
    jq '.parameters.unbatched = true' <<<"$row" >row.json
    limited h2load -n 1000 -c 2 -m 50 -d row.json "http://$address/v2/models/model/infer" >load.txt
    request "http://$address/metrics" >metrics.prom
    [[ $(metric metrics.prom batches_total) == 1000 ]]
}

test_a_replaced_model_is_reloaded_and_no_request_is_dropped() {
    train_trees binary first
    train_trees binary second --seed 1
    cp first.h5 model.h5
    start_server server model.h5
    predict_row first.h5 >first.json
    predict_row second.h5 >second.json
    sockets reloading
    expect_text server.log 'model: reloaded, now at version'
    expect_text server.log 'warning: model stays at version .*model.h5'
}

test_sigterm_answers_what_has_begun() {
    train_trees binary model
    start_server server model.h5
    sockets draining
    wait "$server"
}

test_other_addresses_need_a_token_and_tls() {
    train_trees binary model
    make_secrets
    expect_refusal 2 'needs a token .* and TLS' covey serve model.h5 --host 0.0.0.0
    expect_refusal 2 'needs TLS' covey serve model.h5 --host 0.0.0.0 --token-file token
    expect_refusal 2 'needs a token' covey serve model.h5 --host 0.0.0.0 --no-tls
    expect_refusal 2 'cannot use token as a certificate' covey serve model.h5 --tls-cert token --tls-key key.pem
    expect_refusal 2 'one word of 16' covey serve model.h5 --token-file cert.pem
    expect_refusal 2 'both be served as "model"' covey serve model.h5 ./model.h5
    expect_refusal 2 'train.csv' covey serve train.csv

    start_server server model.h5 --token-file token --tls-cert cert.pem --tls-key key.pem
    expect_refusal 1 'cannot listen on .*already in use' covey serve model.h5 --port "${address#*:}"
    local version path status=(request --cacert cert.pem -o answer.json -w '%{http_code}')
    for version in --http1.1 --http2; do
        [[ $("${status[@]}" $version "https://$address/v2/health/ready") == 200 ]]
        for path in v2 metrics v2/models/model nothing; do
            [[ $("${status[@]}" $version "https://$address/$path" -H "Authorization: Bearer x$(<token)") == 401 ]]
        done
        [[ $("${status[@]}" $version "https://$address/v2/models/model/infer" -d "$row") == 401 ]]
        "${status[@]}" $version "https://$address/v2/models/model/infer" -d "$row" --oauth2-bearer "$(<token)"
        # shellcheck disable=SC2016 # for jq
        expect_json answer.json '.outputs[1].data == $p' --argjson p "$(predict_row model.h5)"
    done
    ! request "http://$address/v2/health/ready" || fail "It answered without TLS."
    stop_server
    ! grep -F "$(<token)" server.log server.out || fail "It showed the token."
}

test_drift_is_named_in_the_log_and_the_metrics() {
    train_trees regression model
    awk -F, -v OFS=, 'NR > 1 { $1 = $1 / 10.76 + 2 } 1' test.csv >changed.csv
    start_server server model.h5
    covey predict model.h5 changed.csv -o out.csv --server "http://$address" --no-local
    await grep -q 'warning: model: column "a" has drifted: its values are higher' server.log
    request "http://$address/metrics" >metrics.prom
    [[ $(grep -c ^covey_serve_drifted metrics.prom) == 1 && $(metric metrics.prom 'drifted.*column="a"') == 1 ]]
}

run_tests
