# shellcheck shell=bash
# The library of the system tests. A test script sources it, defines functions named test_*, and
# ends with run_tests. Each function runs in an empty folder and fails at its first failing command.
#
# `make check` sets COVEY_SOURCE, COVEY_BUILD, MPIEXEC and CC.
# COVEY_TEST_FILTER=PATTERN runs only the functions whose names match.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C COVEY=$COVEY_BUILD/covey
test_script=$(realpath "$0")
sleeping_calls=$(${CC:-cc} -E -P -include sys/syscall.h - <<<'SYS_futex SYS_clock_nanosleep' | tail -n 1)

# A quick ensemble with one member of each kind.
# shellcheck disable=SC2034 # for the scripts that source this one
small_ensemble=(--folds 3 --member tree:depth=4 --member forest:trees=8 --member extra:trees=8
    --member gbt:trees=40 --member 'mlp:hidden=16,epochs=5' --member linear)

# For awk programs, since each awk has a rand() of its own. They set `state` first.
uniform='function uniform() { return (state = state * 48271 % 2147483647) / 2147483647 }'

fail() {
    echo "$*" >&2
    exit 1
}

# Gives up on the whole script for want of something, which CI must never lack.
skip() {
    [[ -z ${CI:-} ]] || fail "CI may not skip this test: $*"
    echo "Skipped: $*"
    exit 77
}

# Gives up on one test for want of something. Unlike skip, it does so in CI too.
not_run() {
    echo "$*" >"$record_of_test.not-run"
    exit 0
}

need_tools() {
    local tool
    for tool; do
        command -v "$tool" >/dev/null || skip "$tool is not installed"
    done
}

# Commands stay in the script's process group, so that its own time-out reaches them too.
limited() {
    timeout --foreground --verbose --kill-after=5 "${time_limit:-120}" "$@" </dev/null
}

covey() {
    limited "$COVEY" "$@"
}

# covey_on RANKS ARGUMENT...
covey_on() {
    limited "$MPIEXEC" -n "$1" "$COVEY" "${@:2}"
}

# Runs in the background, and leaves each rank's process id in pid.RANK.
start_on() {
    # shellcheck disable=SC2016 # for the rank's shell
    limited "$MPIEXEC" -n "$1" sh -c 'echo $$ >"pid.${PMI_RANK:-$PMIX_RANK}"; exec "$@"' - \
        "$COVEY" "${@:2}" >stdout 2>stderr &
}

uses_open_mpi() {
    [[ $("$MPIEXEC" --version 2>&1) =~ OpenRTE|Open\ MPI ]]
}

# await COMMAND...
await() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "Waited in vain for: $*"
        sleep 0.01
    done
}

# is_computing PID-FILE: only a task uses the time of a thread other than the main one.
is_computing() {
    [[ -s $1 ]] && awk -v main="$(<"$1")" '$1 != main && $14 > 5 { found = 1 } END { exit !found }' \
        "/proc/$(<"$1")"/task/*/stat
}

# crawl PID-FILE SECONDS: stops the process for that long, which must be too short for it to count
# as silent, and lets it run for 10 ms. A busy machine would add far more than that to start `sleep`.
crawl() {
    local pid
    read -r pid <"$1"
    [[ -p crawl.fifo ]] || mkfifo crawl.fifo
    kill -STOP "$pid" || return
    read -rt "$2" <>crawl.fifo || true
    kill -CONT "$pid" || return
    read -rt 0.01 <>crawl.fifo || true
}

is_stopped() {
    local state
    read -r _ _ state _ <"/proc/$1/stat" && [[ $state == T ]]
}

# stop_if_asleep PID: leaves it stopped only if its main thread was sleeping.
stop_if_asleep() {
    local call
    kill -STOP "$1"
    await is_stopped "$1"
    read -r call _ <"/proc/$1/syscall" || return 0 # a hardened kernel won't tell
    [[ " $sleeping_calls " != *" $call "* ]] || return 0
    kill -CONT "$1"
    return 1
}

# freeze PID-FILE: stops a rank between two of its MPI calls. Within one it may hold a slot of the
# root's queue, and so silence the healthy workers too: see docs/troubleshooting.md.
freeze() {
    await stop_if_asleep "$(<"$1")"
}

# make_table TASK ROWS SEED: see make-table.awk.
make_table() {
    awk -v task="$1" -v rows="$2" -v seed="$3" -f "$COVEY_SOURCE/tests/support/make-table.awk"
}

# make_tables TASK: writes train.csv and test.csv.
make_tables() {
    make_table "$1" 1500 1 >train.csv
    make_table "$1" 500 2 >test.csv
}

# untidy_tables SIGNAL: writes train.csv and test.csv; see untidy-table.awk.
untidy_tables() {
    local program
    program=$uniform$'\n'$(<"$COVEY_SOURCE/tests/support/untidy-table.awk")
    awk -v signal="$1" -v rows=4000 -v seed=1 "$program" >train.csv
    awk -v signal="$1" -v rows=1000 -v seed=2 "$program" >test.csv
}

# fit_and_predict NAME RANKS DATA [TRAIN-OPTION...]: trains NAME.h5, with its summary in NAME.json,
# and predicts test.csv into NAME.csv.
fit_and_predict() {
    covey_on "$2" train "$3" --target y -o "$1.h5" --json "${@:4}" >"$1.json"
    covey_on "$2" predict "$1.h5" test.csv -o "$1.csv"
}

matrices() {
    limited "$COVEY_BUILD/tests/support/matrices" "$@"
}

# make_factors ROWS COLUMNS INNER: writes A.h5:/A and B.h5:/B.
make_factors() {
    matrices make A.h5:/A "$1" "$3"
    matrices make B.h5:/B "$3" "$2"
}

expect_product() {
    matrices check A.h5:/A B.h5:/B C.h5:/C
}

# has_opened_factors PID-FILE: a worker does so in its set-up.
has_opened_factors() {
    [[ -s $1 ]] && grep -q /B.h5 "/proc/$(<"$1")/maps"
}

# expect_json FILE CONDITION [JQ-OPTION...]
expect_json() {
    local json
    json=$(<"$1")
    [[ -n $json ]] || fail "Expected $2 of $1, which is empty" # jq 1.6 would let that pass
    jq --exit-status "${@:3}" "$2" <<<"$json" >/dev/null || fail "Expected $2 of ${json:0:2000}"
}

# expect_scores MODEL DATA CONDITION
expect_scores() {
    covey eval "$1" "$2" --json >scores.json
    expect_json scores.json "${@:3}"
}

# expect_text FILE PATTERN
expect_text() {
    grep -qE -- "$2" "$1" || fail "Expected /$2/ in $1: $(head -c 2000 "$1")"
}

# expect_status STATUS COMMAND...: keeps what the command prints in the files stdout and stderr.
expect_status() {
    local status=0
    "${@:2}" >stdout 2>stderr || status=$?
    ((status == $1)) || fail "Expected status $1, not $status, from ${*:2}: $(cat stderr)"
}

# expect_refusal STATUS PATTERN COMMAND...: the command ends promptly, and gives the cause once.
expect_refusal() {
    time_limit=30 expect_status "$1" "${@:3}"
    [[ $(grep -cE -- "^covey: .*$2" stderr) == 1 ]] || fail "Expected /$2/ once in: $(cat stderr)"
}

# metric FILE PATTERN: prints the values of the Prometheus samples that match.
metric() {
    awk -v pattern="^covey_.*$2" '$0 ~ pattern { print $NF }' "$1"
}

# manual_example PAGE HEADING: prints the first block of code after that heading in docs/.
manual_example() {
    awk -v heading="$2" '/^#+ / && substr($0, index($0, " ") + 1) == heading { found = 1 }
        found && /^```/ { if (inside++) exit; next }
        inside
        END { exit !inside }' "$COVEY_SOURCE/docs/$1"
}

# completed SCRIPT LINE: types the line and a tab into an interactive bash that has read the script,
# and prints the words that the line then has.
completed() {
    printf 'source %q\n%s\t\001echo \n' "$1" "$2" |
        HISTFILE='' INPUTRC=/dev/null TERM=dumb timeout 30 setsid --wait bash --norc -i 2>terminal
}

# Restarts the script inside a private Slurm cluster: see slurm-cluster.
enter_slurm() {
    export COVEY_SLURM_MPI=pmi2 SLURM_PMIX_FENCE=ring # as docs/slurm.md advises
    ! uses_open_mpi || COVEY_SLURM_MPI=pmix
    [[ -z ${COVEY_IN_SLURM:-} ]] || return 0
    local tool launch=(env COVEY_IN_SLURM=1 "$COVEY_SOURCE/tests/support/slurm-cluster")
    for tool in slurmctld slurmd sbatch munged ip; do
        PATH=$PATH:/usr/sbin:/sbin command -v "$tool" >/dev/null || skip "$tool is not installed"
    done
    [[ -z ${CI:-} ]] || ((EUID == 0)) || launch=(sudo --preserve-env "${launch[@]}")
    [[ ${launch[0]} == sudo ]] || unshare --net true || skip "a private cluster needs root"
    exec "${launch[@]}" bash "$test_script"
}

examples_of() {
    covey "$1" --help | sed '1,/^Examples:/d; s/^ *//'
}

# A wait in vain has its cause in what the job in the background said.
explain_failure() {
    local file
    uniq "$1.log" | tail -n 40
    for file in "$1"/{job.log,stderr}; do
        [[ ! -s $file ]] || tail --verbose -n 15 "$file"
    done
}

# run_test NAME: prints its verdict in one piece, and marks a failure with a file.
run_test() {
    local status started=$SECONDS record_of_test=$scratch/$1
    mkdir "$scratch/$1"
    (
        set -eE
        trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: status $? from $BASH_COMMAND" >&2' ERR
        cd "$scratch/$1"
        "$1"
    ) >"$record_of_test.log" 2>&1
    status=$?
    if [[ -e $record_of_test.not-run ]]; then
        echo "not run $1: $(<"$record_of_test.not-run")"
    elif ((status == 0)); then
        echo "ok      $1 ($((SECONDS - started)) s)"
    else
        printf 'FAILED  %s\n%s\n' "$1" "$(explain_failure "$scratch/$1" | sed 's/^/        /')"
        touch "$scratch/failed"
    fi
}

# A script whose tests mostly wait may set `side_by_side` to how many run at a time.
run_tests() {
    local name running=0
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    set +e # within a condition, bash would not stop a test at its first failing command
    for name in $(compgen -A function test_ | grep -E "${COVEY_TEST_FILTER:-}"); do
        if [[ -z ${side_by_side:-} ]]; then
            run_test "$name"
            continue
        fi
        ((++running <= side_by_side)) || wait -n
        run_test "$name" &
    done
    ((running == 0)) || wait
    [[ -n ${name:-} ]] || fail "No test ran."
    [[ ! -e $scratch/failed ]]
}
