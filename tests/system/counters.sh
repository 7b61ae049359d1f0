#!/usr/bin/env bash
# Counters, from the command line to the trace. The hardware is tests/support/fake-pmu.c, below the
# real PAPI: its cycles are nanoseconds on a core, and its instructions page faults.
# shellcheck disable=SC2016 # conditions for awk
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

job=(train train.csv --target y -o model.h5 --no-history --quiet --threads 2 --folds 4
    --member 'gbt:trees=60,patience=0,count=2')
host=$COVEY_BUILD/tests/support/papi-host

# Sets `pmu` to the start of a command line. Ends the test where the kernel forbids perf events, on
# other CPUs than x86, and without PAPI: there tests/unit/test_counters.c has to do.
make_pmu() {
    $CC -shared -fPIC -D_GNU_SOURCE -o pmu.so "$COVEY_SOURCE/tests/support/fake-pmu.c" -ldl ||
        fail "The stand-in does not compile."
    pmu=(env LD_PRELOAD="$PWD/pmu.so" LIBPFM_FORCE_PMU=amd64_fam17h_zen2)
    limited "${pmu[@]}" "$host" start check || not_run "PAPI may not count events here"
}

# fits FIELD...: prints these columns of the spans that fit members.
fits() {
    local field
    for field in phase thread "$@"; do
        h5dump --noindex --width=1 -d "/spans/$field" -o column model.trace.h5 >/dev/null
        grep . column | tr -d ', ' >"column.$field"
    done
    paste column.phase column.thread "${@/#/column.}" | awk '$1 == 1 && $2 > 0' | cut -f 3-
}

# expect_fits AWK-CONDITION FIELD...
expect_fits() {
    fits "${@:2}" >rows
    awk "!($1) { exit 1 } END { if (NR < 4) exit 1 }" rows || fail "Expected $1 of $(cat rows)"
}

# expect_sums FIELD TRUTH LOWEST HIGHEST: bounds the ratio of their sums.
expect_sums() {
    fits "$1" "$2" >rows
    awk -v lowest="$3" -v highest="$4" '$1 < 0 { exit 1 } { got += $1; truth += $2 }
        END { exit !(truth > 0 && got >= lowest * truth && got <= highest * truth) }' rows ||
        fail "$1 is far from $2: $(cat rows)"
}

test_software_counters_work_on_any_machine() {
    make_tables binary
    expect_status 0 covey_on 2 "${job[@]}"
    [[ ! -s stderr ]] || fail "The default counters drew a warning: $(cat stderr)"
    expect_fits '$1 > 0 && $2 >= 0 && $3 >= 0 && $4 != 0 && $5 != 0' \
        cpu_nanoseconds page_faults context_switches cycles instructions
    expect_fits '$1 >= -1 && $2 >= -1 && NF == 2' cache_misses flops
}

test_a_missing_event_draws_one_warning() {
    make_tables binary
    expect_refusal 0 'cannot count NO_CPU_HAS::THIS' \
        covey_on 3 "${job[@]}" --counters NO_CPU_HAS::THIS,cpu_nanoseconds
    expect_fits '$1 == -1 && $2 > 0 && $3 == -1' NO_CPU_HAS::THIS cpu_nanoseconds page_faults
}

test_a_mistyped_name_is_refused() {
    make_tables binary
    expect_refusal 2 'Did you mean "instructions"' covey_on 2 "${job[@]}" --counters instuctions
    [[ ! -e model.h5 ]]
}

test_hardware_counts_reach_the_trace() {
    make_pmu
    make_tables binary
    limited "$MPIEXEC" -n 2 "${pmu[@]}" "$COVEY" "${job[@]}" 2>stderr \
        --counters cycles,instructions,flops,PAPI_TOT_CYC,cpu_nanoseconds,page_faults
    # The task clock also runs while a hypervisor has taken the core.
    expect_sums cycles cpu_nanoseconds 0.9 3
    expect_sums instructions page_faults 0.5 1.1
    expect_fits '$1 == $2 && $3 == -1' cycles PAPI_TOT_CYC flops
    [[ $(grep -c 'cannot count' stderr) == 1 ]]
    expect_refusal 2 'Did you mean "PAPI_TOT_INS"' \
        limited "${pmu[@]}" "$COVEY" "${job[@]}" --counters PAPI_TOT_INSN
}

test_nodes_may_differ() {
    make_pmu
    make_tables binary
    local words=("$COVEY" "${job[@]}" --member 'gbt:trees=200,patience=0' --counters cycles)
    expect_refusal 0 'rank 0 cannot count cycles' limited "$MPIEXEC" \
        -n 1 env LIBPFM_FORCE_PMU=perf "${words[@]}" : -n 1 "${pmu[@]}" "${words[@]}"
    expect_fits '$1 == 0 ? $2 == -1 : $2 > 0' rank cycles
}

# Were PAPI started, these jobs would outlast their time-out.
test_no_counters_means_no_papi() {
    make_pmu
    make_tables binary
    time_limit=60 limited "${pmu[@]}" FAKE_PMU_DELAY=600 "$COVEY" "${job[@]}" --no-trace
    time_limit=60 limited "${pmu[@]}" FAKE_PMU_DELAY=600 "$COVEY" "${job[@]}" --counters none
    expect_fits '$1 == -1 && $2 == -1' cycles cpu_nanoseconds
}

test_a_program_keeps_its_own_use_of_papi() {
    make_pmu
    make_tables binary
    local steps afterwards=train
    # PAPI 7.2.0 finds no preset by its name after a restart, with or without Covey.
    limited "${pmu[@]}" "$host" start shutdown start || afterwards=
    for steps in "start train check train check shutdown $afterwards" \
        'start threads train check shutdown' 'train start threads check train check shutdown'; do
        # shellcheck disable=SC2086 # a list of words
        expect_status 0 limited "${pmu[@]}" "$host" $steps
        [[ ! -s stderr ]] || fail "PAPI complained in $steps: $(cat stderr)"
        expect_sums cycles cpu_nanoseconds 0.9 3
    done
}

run_tests
