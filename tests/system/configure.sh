#!/usr/bin/env bash
# configure stops with the way out when a dependency is missing or belongs to another MPI.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

[[ ! -e $COVEY_SOURCE/config.status ]] || skip "the source folder is itself configured"

# refuses PATTERN [CONFIGURE-ARGUMENT...]: adds to the arguments of the build under test.
refuses() {
    local arguments
    mapfile -t arguments < <("$COVEY_BUILD/config.status" --config | xargs -r -n 1 printf '%s\n')
    expect_status "${refusal:-1}" "$COVEY_SOURCE/configure" "${arguments[@]}" --cache-file=/dev/null "${@:2}"
    expect_text stderr "$1"
}

test_a_missing_library() {
    refuses 'apt-get install libopenblas-dev.*--with-openblas' --with-openblas="$PWD" OPENBLAS_LIBS=
}

# make_broken_launcher NAME: it starts every rank as a job of its own.
make_broken_launcher() {
    cat >"$1" <<'SCRIPT'
#!/bin/sh
[ "$1" = -n ] && "$3" && "$3"
SCRIPT
    chmod +x "$1"
}

test_a_launcher_that_starts_separate_jobs() {
    make_broken_launcher mpiexec
    refusal=3 refuses 'cannot start jobs of .*MPI' MPIEXEC="$PWD/mpiexec"
}

test_a_library_built_for_another_mpi() {
    local compiler
    read -ra compiler <<<"$CC -shared -fPIC -x c -"
    mkdir lib
    "${compiler[@]}" -o lib/libmpi.so.99 -Wl,-soname,libmpi.so.99 <<<'void other_mpi(void) {}'
    "${compiler[@]}" -o lib/libscalapack.so -Llib -l:libmpi.so.99 -Wl,-rpath,"$PWD/lib" \
        <<<'void other_mpi(void); void pdgemm_(void) { other_mpi(); }'
    refuses 'ScaLAPACK does not fit.*libmpi.so.99' --with-scalapack="$PWD" SCALAPACK_LIBS=
}

# These go by Debian's names, and by nothing that the build under test was given.
need_both_mpis() {
    pkg-config --exists mpich hdf5-mpich ompi-c hdf5-openmpi scalapack-openmpi ||
        not_run "it needs Debian's packages for both MPICH and Open MPI"
    unset MPIEXEC
}

test_open_mpi_takes_nothing_of_mpich() {
    need_both_mpis
    expect_status 3 "$COVEY_SOURCE/configure" --with-openmpi MPIEXEC=mpiexec.mpich
    expect_text stderr 'cannot start jobs of Open MPI'
    expect_status 1 "$COVEY_SOURCE/configure" --with-openmpi SCALAPACK_LIBS=-lscalapack-mpich
    expect_text stderr 'ScaLAPACK does not fit Open MPI'
}

test_open_mpi_serves_where_there_is_no_mpich() {
    need_both_mpis
    mkdir modules
    ln -s "$(pkg-config --variable=pcfiledir ompi-c)"/*.pc modules
    rm modules/mpich.pc
    PKG_CONFIG_LIBDIR=$PWD/modules "$COVEY_SOURCE/configure" >summary
    expect_text summary '^  MPI +Open MPI'
}

test_the_scripts_fall_back_from_a_broken_mpich() {
    need_both_mpis
    make_broken_launcher mpiexec.mpich
    # shellcheck source=scripts/common.sh
    source "$COVEY_SOURCE/scripts/common.sh"
    # shellcheck disable=SC2317 # configure_in calls it
    install_packages() { :; }
    PATH=$PWD:$PATH configure_in "$PWD/build" 2>stderr
    expect_text stderr 'cannot start jobs of MPICH'
    expect_text build/covey.pc '^mpiexec=.*mpiexec.openmpi'
    expect_status 1 grep mpich build/covey.pc
}

run_tests
