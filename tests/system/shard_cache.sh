#!/usr/bin/env bash
# The shard caches' counts, and the placement of tasks, on real ranks.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# Twelve shards of one size, with six tasks each.
job=(train train.csv --target y --shard-rows 512 --folds 1 --threads 1 --no-history --json
    --member 'gbt:trees=30,patience=0,count=6')

# train_on_nodes NAME RANKS [TRAIN-OPTION...]: each rank is told that it has a node of its own.
train_on_nodes() {
    # shellcheck disable=SC2016 # for the rank's shell
    limited "$MPIEXEC" -n "$2" sh -c 'SLURMD_NODENAME=node$PMI_RANK$PMIX_RANK exec "$@"' - \
        "$COVEY" "${job[@]}" -o "$1.h5" "${@:3}" >"$1.json"
}

# span_column NAME FIELD: prints it as a JSON array.
span_column() {
    h5dump --noindex --width=1 -d "/spans/$2" -o column "$1.trace.h5" >/dev/null
    echo "[$(<column)]"
}

expect_trace_agrees() {
    local count
    for count in hits misses bytes_read; do
        expect_json "$1.json" ".shard_cache.$count == ($(span_column "$1" "shard_$count") | add)"
    done
}

test_one_rank_reads_each_shard_once_and_prefetches_unless_under_fifo() {
    make_table regression 6144 1 >train.csv
    train_on_nodes placed 1
    train_on_nodes plain 1 --schedule fifo
    expect_json plain.json '.shards == 12 and (.shard_cache | .hits == 60 and .misses == 12)'
    expect_json placed.json '.shard_cache | .hits == 71 and .misses == 1'
    expect_json placed.json ".shard_cache.bytes_read == $(jq .shard_cache.bytes_read plain.json)"
    expect_trace_agrees placed
    cmp placed.h5 plain.h5
}

test_nodes_divide_the_shards_and_the_model_stays_the_same() {
    make_table regression 6144 1 >train.csv
    train_on_nodes alone 1 --schedule fifo
    local schedule shard_bytes
    shard_bytes=$(jq '.shard_cache | .bytes_read / .misses' alone.json)
    for schedule in longest fifo; do
        train_on_nodes "$schedule" 3 --schedule "$schedule"
        expect_trace_agrees "$schedule"
        cmp alone.h5 "$schedule.h5"
    done
    # shellcheck disable=SC2016 # for jq
    local visits='(. as $job | [.tasks[] | [.rank, $job.members[.member].shard]] | unique | length)'
    expect_json fifo.json ".shard_cache.misses >= $visits"
    expect_json fifo.json ".shard_cache | .bytes_read == .misses * $shard_bytes"
    expect_json longest.json "$visits <= 20 and .shard_cache.bytes_read >= 12 * $shard_bytes"
}

# Three shards, on which the four ranks are bound to meet, with every form of a cell in use.
test_other_nodes_get_a_shard_from_the_rank_that_reads_it() {
    $CC -shared -fPIC -D_GNU_SOURCE -o slow-reads.so "$COVEY_SOURCE/bench/slow-reads.c" -ldl
    make_table regression 6144 1 >train.csv
    covey import train.csv --shard-rows 2048 -o table.h5
    local job=(train table.h5 --target y --folds 2 --threads 1 --no-history --json
        --member 'gbt:trees=30,span=shard,count=2' --member 'linear:span=shard'
        --member 'mlp:hidden=8,epochs=2,span=shard')
    train_on_nodes alone 1
    LD_PRELOAD=$PWD/slow-reads.so SLOW_READS_FILE=$(realpath table.h5) SLOW_READS_RATE=1e6 \
        train_on_nodes shared 4
    expect_json alone.json '.shards == 3 and .shard_cache.from_peers == 0'
    expect_json shared.json '.shard_cache | .from_peers > 0 and .misses >= .from_peers'
    expect_trace_agrees shared
    cmp alone.h5 shared.h5
    covey_on 2 "${job[@]}" -o one_node.h5 >one_node.json
    expect_json one_node.json '.shard_cache.from_peers == 0'
}

run_tests
