# shellcheck shell=bash
# Acting at a chosen moment of a job, for the system tests. Source it after system.sh.

# meddled ENDING SHELL-COMMAND RANKS PROGRAM ARGUMENT...: see meddle.c.
meddled() {
    [[ -e meddle.so ]] ||
        $CC -shared -fPIC -D_GNU_SOURCE -o meddle.so "$COVEY_SOURCE/tests/support/meddle.c" -ldl
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 limited "$MPIEXEC" -n "$3" \
        env LD_PRELOAD="$PWD/meddle.so" MEDDLE_AT="$1" MEDDLE_WITH="$2" "${@:4}"
}
