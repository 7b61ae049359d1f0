#!/usr/bin/env bash
# covey profile on programs that know nothing of it, with each MPI that is installed.
# shellcheck disable=SC2016 # for the ranks' shells, and jq
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/programs.sh
source "$COVEY_SOURCE/tests/support/programs.sh"

need_tools jq sqlite3 /usr/bin/python3
side_by_side=2
spmd=$COVEY_BUILD/tests/support/spmd
sources=$COVEY_SOURCE/tests/support
profile=(profile -o job.trace.h5 --)
mpis=(openmpi)
uses_open_mpi || mpis+=(mpich)
need_tools "${mpis[@]/#/mpicc.}" "${mpis[@]/#/mpif90.}" gfortran

# profile_with MPI RANKS COMMAND...
profile_with() {
    limited "mpiexec.$1" -n "$2" "$COVEY" "${profile[@]}" "${@:3}"
}

# Leaves the report in report.json, the database in runs.db and the summary in summary.json.
report() {
    rm -f runs.db
    covey report job.trace.h5 --json --database runs.db >report.json
    sqlite3 runs.db 'SELECT summary FROM runs' >summary.json
}

# expect_phases CONDITION: of every rank's sums, such as compute_cpu.
expect_phases() {
    sqlite3 -json runs.db "SELECT sum(seconds) AS seconds,
        sum(seconds * (phase = 'compute')) AS compute, sum(cpu_seconds * (phase = 'compute')) AS cpu,
        sum(bytes * (phase = 'send')) AS sent FROM phases GROUP BY rank" >phases.json
    expect_json phases.json "length > 0 and all($1)"
}

reports() {
    covey report job.trace.h5 --json >report.json 2>/dev/null && jq --exit-status "$1" report.json >/dev/null
}

has_ended() {
    ! pgrep --full "covey profile -o $PWD/" >/dev/null
}

test_results_and_status_stay_and_every_kind_of_call_is_counted() {
    local mpi
    for mpi in "${mpis[@]}"; do
        "mpicc.$mpi" -D_GNU_SOURCE -o spmd "$sources/spmd.c"
        limited "mpiexec.$mpi" -n 3 ./spmd calls
        mv result plain
        STATUS=3 expect_status 3 profile_with "$mpi" 3 ./spmd calls
        cmp result plain
        [[ $(echo job.*) == job.trace.h5 ]] || fail "Left over: $(ls)"
        report
        expect_json summary.json '.program == "./spmd" and (.calls | map_values([.calls, .bytes])) == {
            MPI_Init: [3, 0], MPI_Finalize: [3, 0], MPI_Comm_split: [3, 0], MPI_Comm_free: [3, 0],
            MPI_Send: [3, 0], MPI_Sendrecv_replace: [3, 12000], MPI_Barrier: [3, 0],
            MPI_Allreduce: [3, 12000], MPI_Gather: [3, 8000], MPI_Alltoall: [3, 72],
            MPI_Win_create: [3, 0], MPI_Win_fence: [6, 0], MPI_Put: [3, 120], MPI_Win_free: [3, 0],
            MPI_File_open: [3, 0], MPI_File_write_at_all: [3, 12000], MPI_File_close: [3, 0]}'
        rm result
    done
}

test_fortran_is_recorded_through_either_module() {
    local mpi module
    for mpi in "${mpis[@]}"; do
        for module in mpi mpi_f08; do
            "mpif90.$mpi" -DMPI_MODULE="$module" -o ring "$sources/spmd.F90"
            [[ $(profile_with "$mpi" 2 ./ring) == 103 ]] || fail "The sum has changed."
            report
            expect_json summary.json '.iterations == 50 and .calls.MPI_Barrier.calls == 100
                and (.calls.MPI_Sendrecv | [.calls, .bytes]) == [100, 40000]'
        done
    done
}

test_an_mpi_that_a_script_loads_for_one_module_is_found() {
    "mpicc.${mpis[-1]}" -D_GNU_SOURCE -shared -fPIC -o module.so "$sources/spmd.c"
    STEPS=5 profile_with "${mpis[-1]}" 2 sh -c \
        '/usr/bin/python3 -c "import ctypes; ctypes.CDLL(\"./module.so\").main(0, None)"; true'
    report
    expect_json summary.json '.calls.MPI_Send.calls == 20'
}

# There the return address of a call lies in the interpreter.
test_calls_straight_from_an_interpreter_are_made() {
    printf '%s\n' '#include <mpi.h>' 'int start(void) { return MPI_Init(0, 0); }' \
        'int meet(void) { return MPI_Barrier(MPI_COMM_WORLD); }' \
        '__attribute__((destructor)) void end(void) { MPI_Finalize(); }' >tail.c
    "mpicc.${mpis[-1]}" -O2 -shared -fPIC -o module.so tail.c
    profile_with "${mpis[-1]}" 2 /usr/bin/python3 -c \
        'import ctypes; m = ctypes.CDLL("./module.so"); exit(m.start() + m.meet())'
    report
    expect_json summary.json '.calls.MPI_Barrier.calls == 2 and .calls.MPI_Finalize.calls == 2'
}

test_a_program_that_handles_its_errors_sees_the_same_ones() {
    local mpi
    cat >errors.c <<'END'
#include <mpi.h>
int main(void) {
    int rank, out[2] = {7, 8}, in = 0, wrong = 0;
    MPI_Comm own;
    MPI_Init(0, 0);
    MPI_Comm_dup(MPI_COMM_WORLD, &own);
    MPI_Comm_rank(own, &rank);
    MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
    for (int items = -1; items <= 2; items++)
        wrong += !MPI_Sendrecv(out, items, MPI_INT, !rank, 0, &in, 1, MPI_INT, !rank, 0, own,
                               MPI_STATUS_IGNORE) != (items == 0 || items == 1);
    return MPI_Finalize() + wrong;
}
END
    for mpi in "${mpis[@]}"; do
        "mpicc.$mpi" -fsanitize=address -o errors errors.c
        ASAN_OPTIONS=detect_leaks=0 profile_with "$mpi" 2 ./errors
    done
}

# A step computes for 10 ms of CPU time, however long the rank then spins in MPI.
test_time_bytes_and_iterations_are_those_of_the_program() {
    local way
    for way in send waitall poll sendrecv; do
        STEPS=30 WORK=200 BYTES=200000 covey_on 3 "${profile[@]}" "$spmd" "$way"
        report
        expect_json report.json '.runs[0] | .finished and .iterations == 30 and .job == "profile"'
        expect_phases ".cpu > 0.28 and .cpu < 0.36 and .compute >= .cpu
            and .seconds <= $(jq .runs[0].seconds report.json) + 1e-6"
        [[ $way == sendrecv ]] || expect_phases '.sent == 12000000'
        [[ $way == poll || $(sqlite3 runs.db "SELECT sum(spans) > 30 FROM phases WHERE phase = 'message'") == 1 ]]
    done
    covey report job.trace.h5 -o page.html --chrome chrome.json --prometheus job.prom
    expect_json chrome.json 'any(.traceEvents[]; .name == "compute")'
    [[ $(metric job.prom 'job_ranks') == 3 ]]
}

# It also computes the forces of step 0.
test_the_iterations_of_lammps_are_its_steps() {
    command -v lmp >/dev/null || skip "LAMMPS is not installed"
    lammps_input 8 400 >in.lj
    limited mpiexec.openmpi -n 2 lmp -in in.lj -log none | grep -E '^ +400 ' >plain
    profile_with openmpi 2 lmp -in in.lj -log none | grep -E '^ +400 ' | cmp - plain
    report
    expect_json summary.json '.iterations | . == 400 or . == 401'
}

test_the_program_gets_its_own_arguments_environment_and_signals() {
    local look='read -r children </proc/$$/task/$$/children; echo "$children" "$@"
        grep -E "^Sig(Blk|Ign)" /proc/self/status
        env | grep -vE "^(_|LD_PRELOAD|COVEY_PROFILE_BOARD)=" | sort'
    ulimit -v 8000000
    limited sh -c "$look" - --help -o '' >plain
    covey profile -o job.trace.h5 sh -c "$look" - --help -o '' | diff plain -
    expect_status 139 covey "${profile[@]}" sh -c 'kill -SEGV $$'
}

test_another_pmpi_tool_and_the_programs_own_papi_still_work() {
    cat >tool.c <<'END'
#include <mpi.h>
#include <papi.h>
#include <stdio.h>
int MPI_Barrier(MPI_Comm comm) { puts("barrier"); return PMPI_Barrier(comm); }
int main(void) {
    int set = PAPI_NULL;
    MPI_Init(NULL, NULL);
    PAPI_library_init(PAPI_VER_CURRENT);
    PAPI_create_eventset(&set);
    PAPI_add_named_event(set, "perf::TASK-CLOCK");
    printf("%d\n", PAPI_start(set));
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
END
    "mpicc.${mpis[-1]}" -o tool tool.c -lpapi || not_run "PAPI is not installed"
    limited ./tool >plain
    covey profile -o job.trace.h5 --counters perf::PAGE-FAULTS ./tool | diff plain -
    report
    expect_json summary.json '.calls.MPI_Barrier.calls == 1'
}

test_a_deadlock_shows_where_each_rank_is_even_after_its_monitors_are_killed() {
    STEPS=5 start_on 3 profile -o "$PWD/job.trace.h5" --prometheus job.prom -- "$spmd" deadlock
    await reports 'any(.findings[]; .kind == "hang")'
    expect_text job.prom 'covey_job_state.*state="running"} 1'
    expect_refusal 2 'another job is writing' covey "${profile[@]}" "$spmd"
    pkill -KILL --full "^$COVEY profile -o $PWD/"
    kill -KILL "$(<pid.0)"
    wait || true
    report
    expect_json report.json '.runs[0] | (.finished | not) and (.where | map([.call, .peer]))
        == [["MPI_Barrier", null], ["MPI_Recv", 0], ["MPI_Iprobe", null]]
        and (.verdict | test("rank 0 in MPI_Barrier .*rank 1 in MPI_Recv with rank 0"))'

    STEPS=5 covey_on 2 "${profile[@]}" "$spmd"
    [[ $(echo job.trace*) == job.trace.h5 ]] || fail "Left over: $(ls)"
    mkdir job.trace.h5.live # as NFS may leave it
    reports '.runs[0].finished'
}

test_the_rank_that_never_comes_is_blamed_and_not_those_that_wait() {
    STEPS=5 start_on 2 profile -o "$PWD/job.trace.h5" -- "$spmd" pause
    await reports 'any(.findings[]; .kind == "hang" and .ranks == [1])'
    kill -STOP "$(<pid.1)"
    await reports '[.findings[] | select(.kind | test("hang|frozen")) | [.kind, .ranks]]
        == [["frozen_rank", [1]]]'
    kill -KILL "$(<pid.1)"
    wait || true
    await has_ended
}

test_a_crash_leaves_a_report() {
    ! STEPS=20 covey_on 2 profile -o "$PWD/job.trace.h5" -- "$spmd" crash || fail "It did not crash."
    await has_ended
    covey "${profile[@]}" true # which records nothing, and so replaces nothing
    report
    expect_json report.json '.runs[0] | (.finished | not) and .where[1].call == null'
    expect_json summary.json '.calls.MPI_Isend.calls == 80'
    echo damage >job.trace.h5.live/0
    report
    expect_json report.json '.runs[0].verdict | endswith("no sound log of rank 0.")'
}

test_a_program_that_cannot_be_attached_to_runs_with_one_message() {
    echo 'int main(void) { return 0; }' >plain.c
    $CC -o dynamic plain.c
    expect_refusal 0 'cannot attach to ./dynamic, which ended without starting MPI' \
        covey_on 2 "${profile[@]}" ./dynamic
    $CC -static -o static plain.c
    expect_refusal 0 'cannot attach to ./static, which is linked statically' \
        covey_on 2 "${profile[@]}" ./static
    [[ $(echo job.*) == 'job.*' ]] || fail "Left over: $(ls)"
}

test_mistakes_are_refused_before_the_program_runs() {
    echo 'a,b' >data.csv
    expect_refusal 2 'the launcher comes first' covey "${profile[@]}" "$MPIEXEC" -n 2 "$spmd"
    expect_refusal 2 'not on the PATH' covey "${profile[@]}" no-such-program
    expect_refusal 2 'cannot run ./data.csv' covey "${profile[@]}" ./data.csv
    expect_refusal 2 'the output is missing' covey profile -- touch ran
    expect_refusal 2 'cannot write' covey profile -o missing/job.trace.h5 -- touch ran
    expect_refusal 2 'data.csv is .* would replace' covey profile -o data.csv -- touch ran
    [[ ! -e ran ]]
}

run_tests
