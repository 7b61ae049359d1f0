#!/usr/bin/env bash
# configure stops with the way out when a dependency is missing or belongs to another MPI.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

[[ ! -e $COVEY_SOURCE/config.status ]] || skip "the source folder is itself configured"

# refuses PATTERN [CONFIGURE-ARGUMENT...]: adds to the arguments of the build under test.
refuses() {
    local arguments
    mapfile -t arguments < <("$COVEY_BUILD/config.status" --config | xargs -r -n 1 printf '%s\n')
    expect_status 1 "$COVEY_SOURCE/configure" "${arguments[@]}" --cache-file=/dev/null "${@:2}"
    expect_text stderr "$1"
}

test_a_missing_library() {
    refuses 'apt-get install libopenblas-dev.*--with-openblas' --with-openblas="$PWD" OPENBLAS_LIBS=
}

test_a_launcher_that_starts_separate_jobs() {
    cat >mpiexec <<'SCRIPT'
#!/bin/sh
[ "$1" = -n ] && "$3" && "$3"
SCRIPT
    chmod +x mpiexec
    refuses 'cannot start jobs of MPICH' MPIEXEC="$PWD/mpiexec"
}

test_a_library_built_for_another_mpi() {
    local compiler
    read -ra compiler <<<"$CC -shared -fPIC -x c -"
    mkdir lib
    "${compiler[@]}" -o lib/libmpi.so.40 -Wl,-soname,libmpi.so.40 <<<'void other_mpi(void) {}'
    "${compiler[@]}" -o lib/libscalapack.so -Llib -l:libmpi.so.40 -Wl,-rpath,"$PWD/lib" \
        <<<'void other_mpi(void); void pdgemm_(void) { other_mpi(); }'
    refuses 'ScaLAPACK does not fit.*libmpi.so.40' --with-scalapack="$PWD" SCALAPACK_LIBS=
}

run_tests
