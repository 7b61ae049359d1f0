#!/usr/bin/env bash
# What held a profiled program up is found, on a real Slurm and over a real network.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/slowed-jobs.sh
source "$COVEY_SOURCE/tests/support/slowed-jobs.sh"

need_tools python3 mpicc.openmpi
enter_slurm
spmd=$COVEY_BUILD/tests/support/spmd
profile=("$COVEY" profile -o job.trace.h5 --)

# Slower than in the benchmark, since a busy machine takes most from the ranks that are not slowed.
slow_share=0.03

# On one core, a busy machine takes from all ranks alike.
run_on_one_core() {
    local cores
    cores=$(taskset --cpu-list --pid "$BASHPID")
    cores=${cores##* }
    limited srun --quiet --mpi="$COVEY_SLURM_MPI" --nodes=2 --ntasks=2 \
        taskset --cpu-list "${cores%%[,-]*}" "$@" "${profile[@]}" "$spmd"
}

expect_blame() {
    [[ $(blamed_places) == "$1" ]] || fail "Expected '$1' in: $(cat report.json)"
}

test_a_slow_node_is_blamed_and_not_those_that_wait_for_it() {
    STEPS=8 WORK=400 run_on_slurm "$(shares_with_slow node)" "${profile[@]}" "$spmd"
    expect_blame "${truth_at[node]}"
}

test_more_work_is_imbalance_and_no_slow_node() {
    local sleeps
    for sleeps in 0 1; do
        STEPS=20 WORK=200 ODD=1 MORE=16 SLEEPS=$sleeps run_on_one_core
        expect_blame ''
        expect_json report.json 'any(.findings[]; .kind == "imbalance" and .ranks == [1])'
    done
}

# Its CPU time is that of more work, so only the instructions tell.
test_counters_show_a_slow_processor() {
    $CC -shared -fPIC -D_GNU_SOURCE -o pmu.so "$COVEY_SOURCE/tests/support/fake-pmu.c" -ldl
    local pmu=(env LD_PRELOAD="$PWD/pmu.so" LIBPFM_FORCE_PMU=amd64_fam17h_zen2)
    limited "${pmu[@]}" "$COVEY_BUILD/tests/support/papi-host" start check ||
        not_run "PAPI may not count events here"
    STEPS=20 WORK=200 ODD=1 SLOWER=8 run_on_one_core "${pmu[@]}"
    expect_blame 'slow_node node2 1 compute'
    STEPS=20 WORK=200 ODD=1 MORE=8 run_on_one_core "${pmu[@]}"
    expect_blame ''
}

# With Open MPI, since MPICH 4.0 often hangs in MPI_Finalize over TCP.
test_a_throttled_link_is_placed() {
    mpicc.openmpi -D_GNU_SOURCE -o spmd "$COVEY_SOURCE/tests/support/spmd.c"
    STEPS=12 WORK=20 BYTES=60000 limited "$COVEY_SOURCE/tests/support/network-cluster" node3 3mbit \
        mpiexec.openmpi -n 4 "${profile[@]}" ./spmd
    expect_blame 'slow_node node3 2 transfer'
}

run_tests
