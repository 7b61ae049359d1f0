# shellcheck shell=bash
# Servers on loopback, for the system tests. Source it after system.sh.

need_tools curl openssl
unset http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY
servers=()

is_listening() {
    grep -qs 'over HTTP and gRPC' "$1" && return
    kill -0 "$server" || fail "The server ended: $(cat "$1")"
    return 1
}

# start_server NAME ARGUMENT...: sets `server` to its process and `address` to its host and port.
# What it prints is in NAME.out and NAME.log.
start_server() {
    "$COVEY" serve "${@:2}" --port 0 --json >"$1.out" 2>"$1.log" </dev/null &
    server=$!
    servers+=("$server")
    trap 'kill -KILL "${servers[@]}" 2>/dev/null || true' EXIT
    await is_listening "$1.log"
    # shellcheck disable=SC2034 # for the scripts that source this one
    address=127.0.0.1:$(sed -nE 's|.*:([0-9]+), over.*|\1|p' "$1.log" | head -n 1)
}

stop_server() {
    kill -TERM "$server"
    wait "$server"
}

# Writes token, cert.pem and key.pem.
make_secrets() {
    openssl rand -hex 32 >token
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem 2>/dev/null
}
