#!/usr/bin/env bash
# A training job that is killed, stopped or short of disk resumes to the very same model.
# COVEY_TEST_KILLS=50 gives the long form of the test of random kills.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/journal.sh
source "$COVEY_SOURCE/tests/support/journal.sh"

# 24 tasks of some tens of milliseconds.
job=(train train.csv --target y --folds 4 --member 'forest:trees=60' --member 'extra:trees=60'
    --member 'gbt:trees=150,patience=0,count=2' --member 'mlp:hidden=64,epochs=40,patience=0'
    --member linear)

prepare() {
    make_tables multiclass
    covey "${job[@]}" -o expected.h5 --no-trace
}

# Rank 0 stands still while its journal is read, or on a busy machine the job could end meanwhile.
has_fits() {
    local count
    [[ -s model.h5.journal && -s pid.0 ]] || return
    signal_ranks STOP 0
    count=$(journalled_fits model.h5.journal | wc -l)
    signal_ranks CONT 0
    ((count >= $1))
}

# start_until_fits COUNT RANKS [OPTION...]
start_until_fits() {
    rm -f pid.*
    start_on "$2" "${job[@]}" -o model.h5 "${@:3}"
    await has_fits "$1"
}

# A rank may be gone already, since the launcher ends the others when one dies.
signal_ranks() {
    local rank
    for rank in "${@:2}"; do
        kill "-$1" "$(<"pid.$rank")" 2>/dev/null || true
    done
}

kill_after_fits() {
    start_until_fits "$1" 1 --threads 1 "${@:2}"
    signal_ranks KILL 0
    if wait $!; then fail "The job ended before the kill."; fi
}

expect_only_the_model() {
    cmp expected.h5 model.h5
    [[ $(echo model.*) == 'model.h5 model.trace.h5' ]] || fail "Left behind: $(echo model.*)"
}

# expect_resumption RANKS [OPTION...]: all that is in the journal is used.
expect_resumption() {
    local kept
    kept=$(journalled_fits model.h5.journal | wc -l)
    covey_on "$1" "${job[@]}" -o model.h5 --json "${@:2}" >summary.json 2>stderr
    expect_json summary.json "[.tasks[] | select(.resumed)] | length == $kept and length > 0"
    expect_only_the_model
}

test_sigkill_then_other_ranks() {
    prepare
    start_until_fits 3 3
    signal_ranks KILL 0 1 2
    if wait $!; then fail "The job ended before the kill."; fi
    [[ ! -e model.h5 ]]
    expect_resumption 2 --schedule fifo
}

test_one_killed_rank_then_other_ranks() {
    prepare
    start_until_fits 3 2
    signal_ranks KILL 1
    if wait $!; then fail "The job ended before the kill."; fi
    expect_resumption 4
}

test_sigterm_then_other_ranks() {
    local status=0
    prepare
    start_until_fits 3 3
    signal_ranks TERM 0 1 2
    wait $! || status=$?
    ((status == 75)) || fail "Status $status: $(<stderr)"
    expect_text stderr \
        "keeps $(journalled_fits model.h5.journal | wc -l) finished tasks. To resume, run the same"
    [[ $(echo model.*) == 'model.h5.journal model.trace.h5.live' ]]
    expect_resumption 1 --threads 2
}

test_the_table_is_known_by_its_content() {
    prepare
    kill_after_fits 2
    covey import train.csv -o imported.h5
    job[1]=imported.h5
    expect_resumption 1
}

# expect_fresh_start PATTERN [OPTION...]
expect_fresh_start() {
    cp first.journal model.h5.journal
    covey "${job[@]:0:4}" --folds 4 --member forest:trees=60 -o model.h5 --json "${@:2}" \
        >summary.json 2>stderr
    expect_json summary.json 'any(.tasks[]; .resumed) | not'
    expect_text stderr "warning: .*model.h5.journal is from a job with $1.* now .*model.h5.journal.1"
    cmp first.journal model.h5.journal.1
    rm model.h5.journal.1
}

test_a_journal_of_another_job_is_set_aside() {
    make_tables multiclass
    job=("${job[@]:0:8}" --member 'forest:trees=60,count=9')
    kill_after_fits 2
    mv model.h5.journal first.journal
    expect_fresh_start 'another target.* seed' --seed 7
    expect_fresh_start 'other folds' --folds 3
    expect_fresh_start 'other folds or another hold-out' --valid test.csv
    expect_fresh_start 'another table' --shard-rows 800
    # Swapping two rows leaves every statistic of the columns as it was.
    sed -i '700{h;d};701G' train.csv
    expect_fresh_start 'another table'
}

test_a_second_job_is_refused_and_touches_nothing() {
    prepare
    start_until_fits 2 1 --threads 1
    local first=$!
    signal_ranks STOP 0
    await grep -q '^State:.T' "/proc/$(<pid.0)/status"
    cksum model.* >before
    expect_refusal 2 'another job is writing' covey "${job[@]}" -o model.h5 --seed 7
    cksum model.* | diff before -
    signal_ranks CONT 0
    wait $first
    expect_only_the_model
}

# Each wakes in turn. The first has fits left to journal, and a model to write.
test_a_job_that_was_taken_over_can_spoil_nothing() {
    prepare
    start_until_fits 2 1 --threads 1
    local first=$! frozen kept
    frozen=$(<pid.0)
    signal_ranks STOP 0
    await is_stopped "$frozen"
    kept=$(journalled_fits model.h5.journal | wc -l)
    mv stderr first.log
    [[ ! -e model.trace.h5.live ]] || cp model.trace.h5.live first.live
    start_until_fits $((kept + 2)) 1 --threads 1 --take-over
    signal_ranks STOP 0
    await is_stopped "$(<pid.0)"
    # Until the successor's first record, the live log is still the first job's to append to.
    if cmp -s first.live model.trace.h5.live; then rm model.trace.h5.live; fi
    cksum model.* covey-scratch* >before
    kill -CONT "$frozen"
    if wait $first; then fail "The first job succeeded."; fi
    expect_text first.log 'another job has taken it over'
    [[ $(<first.log) != *'To resume'* ]]
    cksum model.* covey-scratch* | diff before -
    [[ ! -e model.h5 ]]
    signal_ranks CONT 0
    wait $!
    expect_only_the_model
    [[ -z $(compgen -G 'covey-scratch*') ]]
}

test_a_job_that_wakes_after_its_successor_leaves_the_status() {
    prepare
    start_until_fits 2 1 --threads 1 --status-file status
    signal_ranks STOP 0
    await is_stopped "$(<pid.0)"
    covey "${job[@]}" -o model.h5 --status-file status --take-over
    signal_ranks CONT 0
    if wait $!; then fail "The first job succeeded."; fi
    [[ $(<status) == 0 ]]
    expect_only_the_model
}

test_the_next_run_reclaims_a_scratch_folder() {
    prepare
    mkdir scratch
    touch scratch/covey-scratch-others{,.table.scratch}
    kill_after_fits 1 --scratch scratch
    [[ $(find scratch -type f | wc -l) == 6 ]]
    expect_resumption 1
    [[ $(echo scratch/*) == 'scratch/covey-scratch-others scratch/covey-scratch-others.table.scratch' ]]
}

# check_short_of_space COMMAND KIB...: COMMAND KIB ARGUMENT... runs Covey with that much room, in
# the folder disk. Prints how each run ended. One that fails must say why, and be fit to resume.
check_short_of_space() {
    local room status endings=
    for room in "${@:2}"; do
        status=0
        "$1" "$room" "${job[@]}" -o disk/model.h5 >stdout 2>stderr || status=$?
        if ((status == 0)); then
            cmp expected.h5 disk/model.h5
            endings+=' done'
            ! grep -q 'journal: .* The job goes on' stderr || endings+='-unjournalled'
        else
            ((status == 1)) || fail "Status $status with $room KiB: $(<stderr)"
            expect_text stderr '^covey: cannot write'
            rm -f disk/model.trace.h5.live
            [[ $(echo disk/*) =~ ^disk/(\*|model.h5.journal)$ ]] || fail "Left: $(echo disk/*)"
            endings+=' failed'
            find disk -name '*.journal' -exec mv {} . \;
            covey "${job[@]}" -o model.h5 >stdout
            expect_only_the_model
        fi
        rm -f disk/* model.*
    done
    echo "$endings"
}

kib_of() {
    echo $(($(stat --format=%s "$1") / 1024))
}

with_file_size_limit() (
    # The MPI library's shared memory counts as a file. MPICH 5 always makes some, so shrink that.
    export UCX_TLS=self,tcp UCX_NET_DEVICES=lo MPIR_CVAR_NOLOCAL=1 \
        MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_NUM_CELLS=1 MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_CELL_SIZE=1024
    ulimit -f "$1"
    covey "${@:2}"
)

test_a_limit_on_file_size_is_an_error_like_any_other() {
    local size endings
    prepare
    mkdir disk
    size=$(kib_of expected.h5)
    endings=$(check_short_of_space with_file_size_limit 16 $((size - 8)) $((size + 128)))
    [[ $endings == ' failed failed done-unjournalled' ]] || fail "Endings: $endings"
}

# The disk exists only in a private namespace, so its content is copied out.
with_small_disk() {
    # shellcheck disable=SC2016 # for the inner shell
    limited unshare --mount sh -c 'mount -t tmpfs -o "size=$1k" small disk || exit 99
        shift; "$@"; status=$?
        cp -r disk content && umount disk && rmdir disk && mv content disk && exit $status' \
        - "$1" "$COVEY" "${@:2}"
}

test_a_full_disk_gives_no_damaged_model() {
    local size endings
    mkdir disk
    unshare --mount mount -t tmpfs small disk || not_run "mounting a small disk needs root"
    prepare
    size=$(kib_of expected.h5)
    endings=$(check_short_of_space with_small_disk 16 $((size / 2)) $((2 * size)) $((4 * size)))
    [[ $endings == ' failed failed failed done' ]] || fail "Endings: $endings"
}

# One round: a run on 1 to 3 ranks, with a signal for one of them within LONGEST milliseconds.
# It is true if the signal ended the run.
run_and_kill() {
    local ranks=$((1 + RANDOM % 3)) delay=$((RANDOM % $1)) signals=(KILL KILL KILL TERM)
    local victim=$((RANDOM % ranks)) signal=${signals[RANDOM % 4]}
    rm -f pid.*
    start_on $ranks "${job[@]}" -o model.h5 --json
    await test -s pid.$victim
    sleep "${delay}e-3"
    signal_ranks "$signal" $victim
    ! wait $!
}

test_kills_at_random_moments() {
    local kills=0 models=0 resumed=0 started longest kept
    make_tables multiclass
    started=$(date +%s%3N)
    covey_on 2 "${job[@]}" -o expected.h5
    longest=$(($(date +%s%3N) - started))
    RANDOM=1
    while ((kills < ${COVEY_TEST_KILLS:-4})); do
        journalled_fits model.h5.journal >before
        kept=$(wc -l <before)
        if run_and_kill $longest; then
            ((++kills))
        else
            expect_json stdout "[.tasks[] | select(.resumed)] | length == $kept"
        fi
        if [[ -e model.h5 ]]; then
            cmp expected.h5 model.h5
            rm model.h5
            ((++models, resumed += kept)) || true
            [[ -e model.h5.journal ]] || continue
        fi
        journalled_fits model.h5.journal >after
        head -n "$kept" after | diff before - || fail "The journal lost a fit."
        [[ -z $(sort after | uniq --repeated) ]] || fail "A journalled fit was trained again."
    done
    covey_on 2 "${job[@]}" -o model.h5
    expect_only_the_model
    echo "$kills kills, $((models + 1)) identical models, $resumed fits resumed" |
        tee -a "${COVEY_TEST_TALLY:-/dev/null}"
}

run_tests
