#!/usr/bin/env bash
# A replaced output keeps its permissions, and nothing is more readable than what it was made from.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/journal.sh
source "$COVEY_SOURCE/tests/support/journal.sh"
# shellcheck source=tests/support/meddling.sh
source "$COVEY_SOURCE/tests/support/meddling.sh"

need_tools setfacl sqlite3
umask 022
train=(train --target y --member tree --folds 2 --no-history)

# expect_mode MODE FILE...
expect_mode() {
    local file
    for file in "${@:2}"; do
        [[ $(stat --format=%a "$file") == "$1" ]] || fail "Expected mode $1: $(ls -l "$file")"
    done
}

# expect_acl FILE ENTRY...
expect_acl() {
    local found
    found=$(getfacl --omit-header --numeric --no-effective "$1" | xargs)
    [[ $found == "${*:2}" ]] || fail "$1 has $found"
}

need_acls() {
    touch probe
    setfacl --modify user:4001:r probe || not_run "ACLs can't be set here"
}

# Sets `group` to one that we may give to files, and that new ones don't get.
need_another_group() {
    touch probe
    for group in $(id -G) 4002; do
        [[ $group == "$(id -g)" ]] || ! chgrp "$group" probe || return 0
    done
    not_run "this user has only one group"
}

test_all_that_comes_from_a_private_table_is_private() {
    make_tables binary
    chmod 600 train.csv
    covey import train.csv -o table.h5
    covey_on 2 "${train[@]}" table.h5 -o model.h5
    covey export model.h5 -o model.onnx
    covey_on 2 predict model.h5 test.csv -o predictions.csv
    covey report model.trace.h5 -o page.html --chrome chrome.json --database runs.db
    expect_mode 600 table.h5 model.{h5,trace.h5,onnx} predictions.csv{,.trace.h5} page.html \
        chrome.json runs.db
}

test_the_strictest_input_counts() {
    make_tables binary
    covey "${train[@]}" train.csv -o public.h5
    expect_mode 644 public.h5 public.trace.h5
    chmod 640 test.csv
    covey "${train[@]}" train.csv --valid test.csv -o validated.h5
    covey predict public.h5 test.csv -o predictions.h5
    limited sh -c "\"\$COVEY\" predict public.h5 - -o piped.csv <test.csv"
    expect_mode 640 validated.h5 predictions.h5 piped.csv
    make_factors 13 7 5
    chmod 640 A.h5
    chmod 604 B.h5
    covey_on 2 matmul A.h5 B.h5 -o C.h5
    covey_on 2 matmul A.h5 B.h5 -o D.h5 --code scalapack
    expect_mode 600 C.h5 D.h5
}

test_the_umask_still_counts() {
    make_tables binary
    chmod 660 train.csv
    covey import train.csv -o usual.h5
    (umask 077 && covey import train.csv -o private.h5)
    expect_mode 640 usual.h5
    expect_mode 600 private.h5
}

test_files_are_private_from_their_first_moment() {
    make_tables binary
    covey "${train[@]}" train.csv -o model.h5
    chmod 600 train.csv
    local name
    for name in model.h5{.partial,.table.scratch,.journal} model.trace.h5{.partial,.live}; do
        meddled "$name" "cp -p $name born" 1 "$COVEY" "${train[@]}" train.csv -o model.h5
        expect_mode 600 born model.h5 model.trace.h5
        rm born
    done
}

test_what_a_killed_job_left_open_leaks_nothing_more() {
    make_tables binary
    start_endless "${train[@]}" train.csv -o model.h5
    await holds_fits model.h5.journal 2
    kill_endless
    expect_mode 644 model.h5.journal
    ln model.h5.partial held-partial
    ln model.h5.journal held-journal
    chmod 600 train.csv
    covey "${train[@]}" train.csv -o model.h5
    expect_mode 600 model.h5 held-journal
    [[ ! -s held-partial ]]
}

test_a_replaced_output_keeps_its_acl() {
    need_acls
    make_tables binary
    covey import train.csv -o table.h5
    setfacl --set user::rw,user:4001:r,group::-,group:4003:rw,other::- table.h5
    setfacl --default --modify user:4009:rw .
    covey import train.csv -o table.h5
    expect_acl table.h5 user::rw- user:4001:r-- group::--- group:4003:rw- mask::rw- other::---
    setfacl --set user::rw,group::r,other::- table.h5
    covey import train.csv -o table.h5
    expect_acl table.h5 user::rw- group::r-- other::---
}

test_a_replaced_output_keeps_its_group() {
    local group
    need_another_group
    make_tables binary
    covey "${train[@]}" train.csv -o model.h5
    chgrp "$group" model.h5
    chmod 660 model.h5
    covey "${train[@]}" train.csv -o model.h5
    [[ $(stat --format=%g:%a model.h5) == "$group:660" ]]
}

test_metrics_are_public_unless_they_replace_a_file_that_was_not() {
    make_tables binary
    chmod 600 train.csv
    covey "${train[@]}" train.csv -o model.h5 --prometheus job.prom
    covey report model.trace.h5 --prometheus report.prom
    expect_mode 644 job.prom report.prom
    chmod 640 job.prom report.prom
    covey "${train[@]}" train.csv -o model.h5 --prometheus job.prom
    covey report model.trace.h5 --prometheus report.prom
    expect_mode 640 job.prom report.prom
}

test_another_group_gains_nothing() {
    local group
    need_another_group
    make_tables binary
    chgrp "$group" train.csv
    chmod 640 train.csv
    covey import train.csv -o table.h5
    expect_mode 600 table.h5
    chgrp "$group" table.h5
    chmod 644 table.h5
    covey import train.csv -o table.h5
    expect_mode 640 table.h5
}

test_acls_give_only_what_the_table_gives() {
    need_acls
    make_tables binary
    setfacl --set user::rw,user:4001:r,group::-,other::- train.csv
    covey import train.csv -o plain.h5
    expect_mode 600 plain.h5
    mkdir team
    setfacl --default --set user::rwx,user:4001:rx,user:4009:rwx,group::rx,other::rx team
    covey import train.csv -o team/table.h5
    expect_acl team/table.h5 user::rw- user:4001:r-x user:4009:--- group::--- mask::r-- other::---
    setfacl --modify user:4001:- test.csv
    covey import test.csv -o barred.h5
    expect_mode 600 barred.h5
}

test_a_shared_database_gets_no_private_summary() {
    make_tables binary
    covey "${train[@]}" train.csv -o public.h5
    covey report public.trace.h5 --database runs.db
    chmod 600 train.csv
    covey "${train[@]}" train.csv -o private.h5
    covey report private.trace.h5 --database runs.db
    [[ $(sqlite3 runs.db "SELECT output FROM runs WHERE summary LIKE '%score%'") == public.h5 ]]
    [[ $(sqlite3 runs.db 'SELECT count(*) FROM runs') == 2 ]]
}

run_tests
