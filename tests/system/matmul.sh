#!/usr/bin/env bash
# covey matmul, as users run it.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

product=(matmul A.h5:/A B.h5:/B -o C.h5:/C)

test_the_library_multiplies_on_other_rank_counts() {
    local ranks
    for ranks in 3 5 6 7; do
        limited "$MPIEXEC" -n "$ranks" "$COVEY_BUILD/tests/mpi/test_matmul"
    done
}

test_the_summary_names_the_method() {
    make_factors 130 70 50
    covey_on 6 "${product[@]}" --code entangled --split 2x1x2 --json >summary.json
    expect_product
    expect_json summary.json '.code == "entangled" and .split == "2x1x2" and .tolerate == 1
        and .rows == 130 and .columns == 70 and .inner == 50 and .recomputed_blocks == 0
        and .error_estimate > 0 and .error_estimate < 1e-12 and .machine_seconds > 0
        and .multiply_seconds < .seconds'
    covey matmul A.h5 B.h5 -o C.h5 >stdout
    expect_text stdout '130 x 70, float64'
    expect_product
    [[ $(echo ./*.h5*) == "./A.h5 ./B.h5 ./C.h5 ./C.trace.h5" ]]
}

# The variable makes MPICH act as if the ranks were on two nodes.
test_scalapack_multiplies_across_nodes() {
    make_factors 700 600 900
    MPIR_CVAR_NUM_CLIQUES=2 covey_on 4 "${product[@]}" --code scalapack
    expect_product
}

test_mistakes_are_refused_with_a_way_out() {
    make_factors 13 7 5
    expect_refusal 2 '5 x 7.*13 x 5.*needs 7 rows.*--transpose-a and --transpose-b' \
        covey_on 3 matmul B.h5 A.h5 -o C.h5
    expect_refusal 2 'fit with --transpose-b alone' covey matmul A.h5 A.h5 -o C.h5
    expect_refusal 2 'fit with neither' covey "${product[@]}" --transpose-a
    expect_refusal 2 '/X.*/A' covey_on 2 matmul A.h5:/X B.h5 -o C.h5
    expect_refusal 2 '10 ranks' covey_on 3 "${product[@]}" --code polynomial --split 3x3x1
    expect_refusal 2 'name a code' covey "${product[@]}" --split 1x1x1
    expect_refusal 2 'tolerate' covey_on 2 "${product[@]}" --tolerate 2
    [[ $(echo ./*.h5*) == "./A.h5 ./B.h5" ]]
}

test_memory_guides_the_planner_alone() {
    make_factors 130 70 50
    expect_refusal 2 memory covey_on 2 "${product[@]}" --memory 1K
    covey_on 2 "${product[@]}" --memory 1K --code mds 2>stderr
    expect_text stderr 'memory only guides --code auto'
    expect_product
}

test_no_other_dataset_is_lost() {
    make_factors 13 7 5
    matrices make kept.h5:/group/old 2 2
    cksum ./*.h5 >before
    expect_refusal 2 'also holds /A' covey matmul A.h5 B.h5 -o A.h5:/C
    expect_refusal 2 'is an input' covey matmul A.h5 B.h5 -o A.h5:/A
    expect_refusal 2 'also holds /group/old' covey matmul A.h5 B.h5 -o kept.h5:/group/new
    cksum ./*.h5 | cmp - before
    covey matmul A.h5 B.h5 -o kept.h5:/group/old
    matrices check A.h5 B.h5 kept.h5:/group/old
}

test_a_rank_that_stays_frozen_is_named_and_left() {
    make_factors 2400 2400 2400
    start_on 4 "${product[@]}" --code polynomial --json
    await has_opened_factors pid.2
    freeze pid.2
    wait $!
    expect_product
    expect_text stderr 'rank 2 .*does not answer'
    expect_json stdout '(.not_waited_for | index(2)) and .decoded_blocks > 0
        and .recomputed_blocks == 0'
}

run_tests
