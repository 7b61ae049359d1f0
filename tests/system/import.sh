#!/usr/bin/env bash
# Importing on several ranks, and the commands that need only one.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# large_table ROWS: about 45 bytes a row, with quoted line breaks, a title and a row of totals.
large_table() {
    awk -v rows="$1" 'BEGIN {
        printf "Sales\r\nshop,note,price,day\r\n"
        for (r = 0; r < rows; r++)
            printf "s%d,\"größe\r\n\"\"%d\"\", x\",%.3f,2024-01-%02d\r\n",
                r % 7, r % 101, r * 7919 % 10007 / 8, r % 28 + 1
        printf "Total,,1,\r\n"
    }'
}

holds_open() {
    [[ -s pid.$1 ]] && find "/proc/$(<"pid.$1")/fd" -lname "*/$2" | grep -q .
}

test_any_ranks_and_threads_write_the_same_bytes_and_notes() {
    large_table 100000 >table.csv
    mkdir parked
    covey import table.csv -o one.h5 --threads 1 --shard-rows 30000 >one.out 2>one.err
    expect_text one.err 'table.csv:200003: the last row is skipped'
    covey_on 3 import table.csv -o three.h5 --threads 2 --shard-rows 30000 --scratch parked \
        >three.out 2>three.err
    cmp one.h5 three.h5
    cmp one.out three.out
    cmp one.err three.err
    rmdir parked
}

# A deleted file keeps the name of its descriptor, which leads each rank to a file of its own.
test_a_rank_that_sees_another_file_does_not_parse_it() {
    large_table 100000 >table.0
    tr 1 2 <table.0 >table.1
    touch -d yesterday table.1
    covey import table.0 -o one.h5 --threads 1
    # shellcheck disable=SC2016 # for the rank's shell
    limited "$MPIEXEC" -n 2 bash -c 'own=table.$PMI_RANK$PMIX_RANK; exec 99<"$own"; rm "$own"
        exec "$@"' \
        - "$COVEY" import /proc/self/fd/99 -o two.h5 --threads 1
    cmp one.h5 two.h5
}

test_a_late_fault_is_named_once_by_its_line() {
    large_table 100000 | sed '150001s/^s/s"/' >table.csv
    expect_refusal 2 'table.csv:150001: a quote is out of place' \
        covey_on 3 import table.csv -o table.h5
    [[ -z $(compgen -G 'table.h5*') ]]
}

test_a_frozen_rank_is_passed_over_and_a_signal_leaves_nothing() {
    large_table 700000 >table.csv
    covey import table.csv -o one.h5 --threads 1
    start_on 3 import table.csv -o three.h5 --threads 1 --json
    await holds_open 2 table.csv
    freeze pid.2
    wait $!
    cmp one.h5 three.h5
    expect_json stdout '.rows == 700000 and any(.not_waited_for[]; . == 2)'

    rm pid.*
    start_on 2 import table.csv -o stopped.h5 --threads 1
    await holds_open 1 table.csv
    kill -TERM "$(<pid.0)"
    local status=0
    wait $! || status=$?
    ((status == 75))
    [[ -z $(compgen -G 'stopped.h5*') ]]
}

test_too_little_memory_gives_the_amount_needed() {
    make_table binary 100 1 >table.csv
    expect_refusal 2 'takes [0-9.]+M, and --memory is 20M' \
        covey import table.csv -o table.h5 --memory 20M
    covey import table.csv -o table.h5 --memory "$(grep -oP 'takes \K[0-9.]+M' stderr)"
    { echo y,name; seq -f '1,name-%.0f' 200000; } >names.csv
    expect_refusal 2 'column "name" has the most' covey import names.csv -o names.h5 --memory 80M
    covey import names.csv -o names.h5 --memory 80M --ignore name
}

test_local_commands_run_in_every_process_of_a_launcher() {
    make_table binary 100 1 >table.csv
    covey train table.csv --target y --member tree -o model.h5
    # shellcheck disable=SC2016 # for the rank's shell
    limited "$MPIEXEC" -n 2 bash -ec '"$1" info table.csv >"info.$PMI_RANK$PMIX_RANK"
        "$1" eval model.h5 table.csv >"eval.$PMI_RANK$PMIX_RANK"
        "$1" export model.h5 -o "$PMI_RANK$PMIX_RANK.onnx"' - "$COVEY"
    covey info table.csv | cmp - info.1
    gzip -c table.csv | "$COVEY" eval model.h5 - | cmp - eval.1
    cmp 0.onnx 1.onnx
    SLURM_PROCID=1 expect_refusal 2 'cannot read absent.csv' covey info absent.csv
}

run_tests
