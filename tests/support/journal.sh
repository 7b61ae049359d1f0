# shellcheck shell=bash
# Journals of fits, for the system tests. Source it after system.sh.

# journalled_fits FILE: reads the layout in docs/formats.md, and prints the shard, fold and seed of
# each whole fit.
journalled_fits() {
    local file=$1 end=60 size length
    size=$(stat --format=%s "$file" 2>/dev/null) || return 0
    while ((end + 12 <= size)); do
        length=$(od --address-radix=n --format=u8 --skip-bytes=$end --read-bytes=8 "$file")
        ((end += 12 + length, end <= size)) || break
        od --address-radix=n --format=x8 --width=24 --skip-bytes=$((end - 48)) --read-bytes=24 "$file"
    done
}

# holds_fits FILE COUNT
holds_fits() {
    (($(journalled_fits "$1" | wc -l) >= $2))
}

# start_endless JOB...: the fits of a job with two folds finish, beside a member that never does.
start_endless() {
    start_on 1 "$@" --threads 4 --member 'mlp:epochs=100000,patience=0'
}

kill_endless() {
    kill -KILL "$(<pid.0)"
    wait $! || true
}
