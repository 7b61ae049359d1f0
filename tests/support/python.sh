# shellcheck shell=bash
# The Python package, for the system tests. Source it after system.sh.

COVEY_PYTHON=${COVEY_PYTHON:-python3}

has_python() {
    [[ -e $COVEY_BUILD/.libs/libcovey.so ]] &&
        "$COVEY_PYTHON" -c 'import polars, pyarrow, sklearn' 2>/dev/null
}

need_mpi4py() {
    if uses_open_mpi || ! has_python || ! "$COVEY_PYTHON" -c 'import mpi4py'; then
        not_run "this needs the Python package, and the MPICH that its mpi4py is for"
    fi
}

# Puts together what setup.py would, from this build.
assemble_package() {
    mkdir -p package/covey
    cp "$COVEY_SOURCE"/python/covey/*.py "$COVEY_BUILD/.libs/libcovey.so" package/covey
    [[ ! -e $COVEY_BUILD/covey-parquet ]] || cp "$COVEY_BUILD/covey-parquet" package/covey
    export PYTHONPATH=$PWD/package:$COVEY_SOURCE/tests/python PYTHONDONTWRITEBYTECODE=1
}
