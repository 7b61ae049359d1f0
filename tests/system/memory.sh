#!/usr/bin/env bash
# Training under a memory limit, and what the ranks of a node share.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

job=(train table.h5 --target y --no-history --threads 2 --member 'gbt:trees=2,leaves=4'
    --member 'linear:iterations=2')

# make_wide_table BLOCKS SHARD-ROWS: a block is 1000 rows, which take 1M once they are prepared.
make_wide_table() {
    awk -v blocks="$1" 'BEGIN {
        srand(1)
        for (c = 0; c < 99; c++) printf "x%d,", c
        print "y"
        for (r = 0; r < 1000; r++) {
            for (c = 0; c < 98; c++) row[r] = row[r] int(rand() * 9) ","
            x = rand()
            row[r] = row[r] sprintf("%.15f,%d\n", x, x + rand() > 1)
        }
        for (b = 0; b < blocks; b++) for (r = 0; r < 1000; r++) printf "%s", row[r]
    }' >table.csv
    covey import table.csv -o table.h5 --shard-rows "$2"
}

# Prints the amount that the refusal of a tiny limit asks for.
needed_by() {
    expect_refusal 2 '--memory 1M is too little: a rank needs [0-9]+M.*--shard-rows' \
        covey_on 2 "$@" --memory 1M
    sed -n 's/.*a rank needs \([0-9]*\)M.*/\1/p' stderr
}

test_the_amount_that_a_refusal_names_is_enough_and_is_kept_to() {
    make_wide_table 120 10000
    local needed
    needed=$(needed_by "${job[@]}" -o tight.h5)
    [[ -z $(find . -name 'tight*') ]]
    limited "$MPIEXEC" -n 2 time --format=%M --append --output=peaks "$COVEY" "${job[@]}" \
        -o tight.h5 --memory "${needed}M"
    covey "${job[@]}" -o free.h5
    cmp tight.h5 free.h5
    ((needed << 20 < $(stat --format=%s table.h5)))
    ! grep -qaE '__[at]san_init' "$COVEY" || return 0 # a sanitizer has memory of its own
    (($(sort -n peaks | tail -n 1) <= needed << 10)) || fail "Over ${needed}M: $(<peaks)"
}

test_preparation_and_the_levels_of_categories_count_too() {
    { echo y,x,name; seq 150000 | awk '{ print $1 % 2 "," $1 % 7 ",customer-" $1 }'; } >names.csv
    local small=(--target y --no-history --folds 1 --member tree:depth=2 -o model.h5)
    expect_refusal 2 'preparing its 3 columns takes' covey train names.csv "${small[@]}" --memory 60M
    expect_refusal 2 '"name" has the most' covey train names.csv "${small[@]}" --memory 75M
    covey import names.csv -o names.h5 --shard-rows 20000
    expect_refusal 2 'for the levels of categories' covey train names.h5 "${small[@]}" --memory 60M
    covey train names.h5 "${small[@]}" --memory "$(grep -oP 'needs \K[0-9]+M' stderr)"
}

# 20,000 rows of 100 columns make two matrices of about 14M, and two ranks each hold them whole.
# The table's values take 15M, of which one of two ranks reads a half, and one of eight an eighth.
test_the_rows_and_the_gradients_of_a_distributed_member_count() {
    make_wide_table 20 20000
    local means needs=()
    for means in 'linear:span=all --ranks 2' 'linear:span=all --ranks 8' \
        'mlp:span=all,hidden=1024x1024 --ranks 2 --threads '{1,11}; do
        # shellcheck disable=SC2086 # several words
        expect_refusal 2 'for the members with span=all' covey plan table.h5 --target x98 \
            --tolerate 0 --memory 1M --folds 1 --member $means
        needs+=("$(grep -oP 'needs \K[0-9]+' stderr)")
    done
    ((needs[0] - needs[1] >= 4 && needs[0] - needs[1] <= 8)) || fail "They need ${needs[*]}"
    ((needs[3] - needs[2] >= 10 * 4)) || fail "They need ${needs[*]}"
}

test_plan_refuses_alike_and_an_inferred_limit_does_not() {
    make_wide_table 2 1000
    expect_refusal 2 'a rank needs' covey plan "${job[@]:1}" --ranks 2 --memory 1M
    SLURM_MEM_PER_NODE=1 expect_status 0 covey "${job[@]}" -o model.h5
    expect_text stderr "from the Slurm job's memory, only 1 of"
}

# The root has room for a 32nd of its limit in results, and a Slurm grant of 1M leaves it next to
# none. The 150 members of the second job are weighed in heats.
test_spilled_results_give_the_same_model() {
    make_table binary 3000 1 >train.csv
    local options
    for options in '--stack --folds 3' '--shard-rows 40'; do
        # shellcheck disable=SC2206 # several words
        local small=(train train.csv --target y --no-history --member forest:trees=5
            --member tree $options)
        covey "${small[@]}" -o kept.h5 --json >kept.json
        SLURM_MEM_PER_NODE=1 covey_on 2 "${small[@]}" -o spilled.h5
        cmp kept.h5 spilled.h5
    done
    expect_json kept.json '[.members[].weight] | length == 150 and (add - 1 | fabs) < 1e-9
        and (map(select(. > 0)) | length <= 32)'
    expect_json kept.json 'all(.members[]; .score > 0)'
}

maps_labels() {
    [[ -s pid.$1 ]] && (($(grep -c 'r--s.*labels.scratch' "/proc/$(<"pid.$1")/maps") > 1))
}

test_ranks_share_by_mapping_files_and_a_kill_leaves_no_shared_memory() {
    make_wide_table 4 2000
    start_on 2 train table.h5 --target y --no-history --threads 1 -o model.h5 \
        --member gbt:trees=100000,patience=0
    await maps_labels 0
    await maps_labels 1
    expect_text "/proc/$(<pid.1)/maps" 'r--s.*/table.h5'
    awk '$6 ~ "^/dev/shm/" && $7 != "(deleted)" { print $6 }' "/proc/$(<pid.1)/maps" >named
    kill -KILL "$(<pid.0)" "$(<pid.1)"
    wait || true
    [[ ! -s named ]] || fail "These would outlive the job: $(<named)"
}

test_a_rank_that_is_frozen_on_a_shard_does_not_block_its_neighbour() {
    make_table binary 4000 1 >train.csv
    start_on 2 train train.csv --target y --no-history --threads 1 -o model.h5 --json --folds 1 \
        --member gbt:trees=300,count=3 --memory 80M
    await maps_labels 1
    kill -STOP "$(<pid.1)"
    await test -e model.h5
    kill -CONT "$(<pid.1)"
    wait $!
}

run_tests
