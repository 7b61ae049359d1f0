#!/usr/bin/env bash
# Damaged files and files of the wrong kind, through each command that reads them. The sweeps of
# tests/unit/test_damage.c are denser. COVEY_TEST_TRIALS=N harms N copies for each command.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/journal.sh
source "$COVEY_SOURCE/tests/support/journal.sh"

python=/usr/bin/python3
"$python" -c 'import h5py' 2>/dev/null || skip "$python lacks h5py"

kept=$COVEY_SOURCE/tests/formats
model=$kept/model-1-binary.h5 table=$kept/table-1-float64.h5 rows=$kept/rows.csv
training=(--target y --member tree --member linear --no-history -o out)
trials=${COVEY_TEST_TRIALS:-3}

# flip FILE OFFSET MASK
flip() {
    local byte
    byte=$(od -An -tu1 -j "$2" -N 1 "$1")
    printf '%b' "\\x$(printf %x $((byte ^ $3)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# harm FILE TRIAL: in turn flips a bit, zeroes a block and cuts the file short.
harm() {
    local size at
    size=$(wc -c <"$1")
    at=$(((RANDOM << 15 | RANDOM) % size))
    case $(($2 % 3)) in
    0) flip "$1" "$at" $((1 << RANDOM % 8)) ;;
    1) dd if=/dev/zero of="$1" bs=64 seek=$((at / 64)) count=1 conv=notrunc status=none ;;
    2) truncate --size "$at" "$1" ;;
    esac
    echo "Trial $2 harms byte $at."
}

# sweep FILE COMMAND...: the command reads copy.h5, and its result is the file "out", or else what
# it prints. A refusal must leave the earlier result and the damaged file as they were.
sweep() {
    local trial status result=stdout
    cat "$1" >copy.h5
    rm -f out
    expect_status 0 "${@:2}"
    [[ ! -e out ]] || result=out
    cp "$result" intact
    RANDOM=$(cksum <<<"${*//$kept/}" | cut -c 1-4)
    for ((trial = 0; trial < trials; trial++)); do
        cat "$1" >copy.h5
        harm copy.h5 "$trial"
        cp copy.h5 harmed
        status=0
        time_limit=60 "${@:2}" >stdout 2>stderr || status=$?
        ((status == 0)) || [[ $status == 2 && $(grep -c 'copy.h5 .*damaged' stderr) == 1 ]] ||
            fail "Status $status from ${*:2}: $(<stderr)"
        [[ $status == 2 && $result == stdout ]] || cmp intact "$result"
        cmp harmed copy.h5
    done
}

test_models() {
    sweep "$model" covey info copy.h5 --json
    sweep "$model" covey eval copy.h5 "$rows" --json
    sweep "$model" covey export copy.h5 -o out
    sweep "$model" covey predict copy.h5 "$rows" -o -
    sweep "$kept/model-1-stacked.h5" covey_on 2 predict copy.h5 "$rows" --mode data -o out
    sweep "$model" covey_on 2 predict copy.h5 "$rows" --mode model -o out
    sweep "$kept/model-1-mlp.h5" covey_on 2 predict copy.h5 "$rows" --mode coded --tolerate 0 -o out
}

test_tables() {
    sweep "$table" covey info copy.h5 --json
    sweep "$table" covey eval "$model" copy.h5 --json
    sweep "$table" covey import copy.h5 -o out
    sweep "$table" covey train "$rows" --valid copy.h5 "${training[@]}"
    sweep "$table" covey_on 2 predict "$model" copy.h5 -o out
    sweep "$table" covey_on 2 train copy.h5 "${training[@]}"
}

test_traces() {
    sweep "$kept/trace-2.h5" covey report copy.h5 -o out
    sweep "$kept/trace-2.h5" covey report copy.h5 --prometheus out
}

# Rank 0 reads the labels and the weights before any fit has looked at their shard.
test_a_damaged_weight_is_not_blamed_on_the_data() {
    local offset
    make_table binary 40 1 | sed '1s/$/,w/; 2,$s/$/,0.3/' >weighted.csv
    covey import weighted.csv -o copy.h5
    offset=$("$python" -c 'import h5py
values = h5py.File("copy.h5")["values"]
print(values.id.get_offset() + values[0].nbytes - 1)')
    flip copy.h5 "$offset" 128
    expect_refusal 2 'copy.h5 is damaged' covey train copy.h5 --weight w "${training[@]}"
    expect_refusal 2 'copy.h5 is damaged' covey plan copy.h5 --weight w --target y --ranks 2
}

test_a_damaged_root_is_called_damaged() {
    local offset
    for offset in 1 30 70; do
        cat "$model" >copy.h5
        flip copy.h5 "$offset" 4
        expect_refusal 2 'copy.h5 .*damaged' covey info copy.h5
        expect_refusal 2 'copy.h5 .*damaged' covey plan --predict copy.h5 "$rows" --ranks 2
        expect_refusal 2 'copy.h5 .*damaged' covey_on 2 predict copy.h5 "$rows" -o out
        [[ $(wc -l <stderr) == 1 ]] || fail "$(<stderr)"
    done
}

test_a_damaged_journal_costs_only_time() {
    local trial job=(train "$rows" --folds 2 "${training[@]}")
    covey "${job[@]}"
    mv out intact
    start_endless "${job[@]}"
    await holds_fits out.journal 4
    kill_endless
    mv out.journal whole.journal
    RANDOM=1
    for ((trial = 0; trial < trials; trial++)); do
        cp whole.journal out.journal
        harm out.journal "$trial"
        covey_on 2 "${job[@]}" --json >summary.json 2>stderr
        grep -q 'out.journal' stderr || expect_json summary.json 'any(.tasks[]; .resumed)'
        cmp intact out
    done
}

test_a_damaged_history_or_log_costs_a_warning() {
    mkdir history
    cat "$kept/history-1.times" >history/1.v1.times
    flip history/1.v1.times 40 1
    expect_status 0 covey plan "$table" --target y --ranks 2 --history history
    expect_text stderr 'skipped damaged .*1.v1.times'
    cat "$kept/trace-log-1.live" "$kept/rows.csv" >run.live
    expect_status 0 covey report run.live
    expect_text stderr 'the end of run.live is damaged'
}

test_other_files_are_named() {
    local name
    : >empty.h5
    mkdir folder.h5
    cat "$rows" >text.h5
    for name in 'empty.h5 is empty' 'folder.h5:? (it )?is a folder' 'text.h5 is not an HDF5 file'; do
        expect_refusal 2 "$name" covey info "${name%%[: ]*}"
        expect_refusal 2 "$name" covey report "${name%%[: ]*}"
        expect_refusal 2 "$name" covey eval "${name%%[: ]*}" "$rows"
    done
    expect_refusal 2 'not a Covey model, but a table' covey_on 2 predict "$table" "$model" -o out
    expect_refusal 2 'not a Covey model, but a trace' covey export "$kept/trace-2.h5" -o out
    expect_refusal 2 'not a Covey trace, but a table' covey report "$table"
    expect_refusal 2 'is a model, where a table' covey train "$model" "${training[@]}"
}

test_newer_versions_are_named() {
    local source
    for source in "$model" "$table" "$kept/trace-2.h5"; do
        cat "$source" >"${source##*/}"
        "$python" -c 'import h5py, sys
with h5py.File(sys.argv[1], "r+") as changed:
    changed.attrs.modify("format_version", 99)' "${source##*/}"
    done
    expect_refusal 2 'format 99.*newer Covey' covey eval "${model##*/}" "$rows"
    expect_refusal 2 'format 99.*newer Covey' covey_on 2 train "${table##*/}" "${training[@]}"
    expect_refusal 2 'format 99.*newer Covey' covey report trace-2.h5
    "$python" -c 'import h5py
with h5py.File("trace-2.h5", "r+") as changed:
    changed.attrs.modify("format_version", 1)'
    expect_refusal 2 'format 1, which no release' covey report trace-2.h5
}

# The variable overrides what a program asks of HDF5, and we hold a lock on the output ourselves.
test_a_site_may_turn_on_the_locks_of_hdf5() {
    HDF5_USE_FILE_LOCKING=TRUE covey train "$table" "${training[@]}"
}

test_a_file_behind_a_link_is_read_without_locks() {
    "$python" -c 'import h5py
h5py.File("far.h5", "w")["x"] = [1.0, 2.0]
h5py.File("near.h5", "w")["x"] = h5py.ExternalLink("far.h5", "x")'
    limited flock far.h5 "$COVEY" info near.h5 --json >info.json
    expect_json info.json '.rows == 2'
}

run_tests
