#!/usr/bin/env bash
# libcovey-pblas under ScaLAPACK's own PBLAS tester, an unmodified program that calls MPI_Init.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

library=$COVEY_BUILD/.libs/libcovey-pblas.so
mpi=mpich
! uses_open_mpi || mpi=openmpi
testers=$(echo /usr/lib/*/scalapack/"$mpi"-tests/PBLAS)
[[ -e $library ]] || skip "this build has no shared libraries"
[[ -x $testers/dpb3tst ]] || skip "scalapack-mpi-test is not installed"
export COVEY_PBLAS_MIN_SIZE=0 COVEY_PBLAS_CODE=polynomial COVEY_PBLAS_VERBOSE=1

# write_input d|s [SED-SCRIPT]: the tester's own, for GEMM alone but with all of its eight problems.
# Its grids are 2 x 2, 1 x 2, 2 x 1 and 1 x 4, and it skips those that lack ranks.
write_input() {
    local name=P${1^^}BLAS3TST.dat
    sed -E '/^P.GEMM/! s/^(P[A-Z0-9]+ +)T/\1F/; s/^4(\s+number of tests)/8\1/;'"${2:-}" \
        "$testers/$name" >"$name"
}
without_error_exits='s/^T(.*error exits)/F\1/;'

# expect_passes d|s RANKS PRODUCTS [WRAPPER...]
expect_passes() {
    expect_status 0 limited "$MPIEXEC" -n "$2" "${@:4}" env LD_PRELOAD="$library" "$testers/$1pb3tst"
    expect_text stdout "\|  P${1^^}GEMM +[0-9]+ +$3 +0 "
    ! grep -E 'ERROR|FAILED  \*' stdout stderr || fail "The tester found errors."
    [[ $(echo * .[!.]*) == 'P'?'BLAS3TST.dat stderr stdout .[!.]*' ]] || fail "Left over: $(ls -A)"
}

# expect_taken COUNT [CODE]: that many products ended with the summary of a job of Covey's.
expect_taken() {
    local taken
    taken=$(grep -cE "^covey-pblas: p[ds]gemm [0-9x]+: \{.*\"code\": \"${2:-polynomial}\"" stderr || true)
    ((taken == $1)) || fail "Covey took $taken products, not $1: $(head -c 2000 stderr)"
}

# The tester's ranks spin while they wait, so four of them get one grid and half the problems.
passes_with_every_product_coded() {
    write_input "$1"
    expect_passes "$1" 2 16
    expect_text stdout 'Error-exit tests completed'
    expect_taken 16
    write_input "$1" "$without_error_exits"'s/^4(\s+number of process)/1\1/; s/^8(\s+number)/4\1/'
    expect_passes "$1" 4 4
    expect_taken 4
}

test_pdgemm_passes_with_every_product_coded() {
    passes_with_every_product_coded d
}

test_psgemm_passes_with_every_product_coded() {
    passes_with_every_product_coded s
}

test_first_blocks_may_have_a_size_of_their_own() {
    write_input d "$without_error_exits"'/IMB_/ s/^[ 0-9]+/1 9 2 7 5 3 30 4 /; /INB_/ s/^[ 0-9]+/6 2 9 1 3 8 1 40 /'
    expect_passes d 2 16
    expect_taken 16
}

test_small_products_go_to_scalapack() {
    write_input d "$without_error_exits"
    COVEY_PBLAS_MIN_SIZE='' expect_passes d 2 16
    expect_taken 0
    COVEY_PBLAS_MIN_SIZE=20 expect_passes d 2 16
    expect_taken 6
}

test_the_first_rank_decides_for_its_grid() {
    write_input d "$without_error_exits"
    # shellcheck disable=SC2016 # for the rank's shell
    expect_passes d 2 16 sh -c '[ "${PMI_RANK:-$PMIX_RANK}" = 0 ] || unset COVEY_PBLAS_MIN_SIZE; exec "$@"' -
    expect_taken 16
}

test_a_failure_leaves_the_product_to_scalapack_with_one_warning() {
    write_input d "$without_error_exits"
    local setting
    for setting in COVEY_PBLAS_{SCRATCH=absent,CODE=morse,MIN_SIZE=big}; do
        expect_passes d 2 16 env COVEY_PBLAS_VERBOSE=0 "$setting"
        [[ $(grep -c '^covey-pblas: warning: .*ScaLAPACK' stderr) == 1 ]] || fail "$(cat stderr)"
    done
}

test_a_program_without_threads_keeps_to_scalapack() {
    write_input d "$without_error_exits"
    MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_SINGLE OMPI_MPI_THREAD_LEVEL=0 expect_passes d 2 16
    expect_text stderr 'started without threads'
    expect_taken 0
}

test_coveys_own_calls_do_not_come_back() {
    write_input d "$without_error_exits"
    COVEY_PBLAS_CODE=scalapack expect_passes d 2 16
    expect_taken 16 scalapack
    make_factors 40 30 20
    expect_status 0 limited "$MPIEXEC" -n 2 env LD_PRELOAD="$library" \
        "$COVEY" matmul A.h5:/A B.h5:/B -o C.h5 --code scalapack
    expect_taken 0
    expect_product
}

test_a_program_may_link_it() {
    local flags
    read -ra flags < <(pkg-config --cflags --libs "$COVEY_BUILD/covey.pc")
    # shellcheck disable=SC2046 # a list of flags
    $CC -I"$COVEY_SOURCE/include" "$COVEY_SOURCE/examples/pdgemm.c" -o linked -L"${library%/*}" \
        -lcovey-pblas "${flags[@]}" $(pkg-config --variable=scalapack_libs "$COVEY_BUILD/covey.pc")
    LD_LIBRARY_PATH=${library%/*} expect_status 0 limited "$MPIEXEC" -n 2 ./linked 300 polynomial
    expect_taken 1
    [[ $(nm --dynamic --defined-only "$library" | awk '{ print $3 }' | xargs) == 'pdgemm_ psgemm_' ]]
}

run_tests
