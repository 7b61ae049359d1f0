#!/usr/bin/env bash
# The benchmarks measure the command that they are given.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

need_tools python3

found() {
    PYTHONPATH=$COVEY_SOURCE/bench python3 -B -c \
        'import command, sys; print(command.find_command(sys.argv[1]))' "$1"
}

test_a_path_is_not_looked_up_and_a_name_is() {
    mkdir installed
    install /dev/null installed/covey
    install /dev/null covey
    PATH=$PWD/installed:$PATH
    [[ $(found ./covey) -ef covey ]] || fail "./covey is $(found ./covey)"
    [[ $(found covey) -ef installed/covey ]] || fail "covey is $(found covey)"
}

test_a_missing_command_is_named() {
    expect_status 1 found ./covey
    expect_text stderr 'there is no program ./covey'
}

run_tests
