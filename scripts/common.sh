# shellcheck shell=bash
# What the scripts share: installing Debian or Ubuntu packages, and building under build/.

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # for the scripts that source this one
build_root=${COVEY_BUILD_ROOT:-$source_dir/build}
python_prefix=$build_root/python
cores=$(nproc)
# shellcheck source=scripts/open-mpi.sh
source "$source_dir/scripts/open-mpi.sh"

build_packages=(
    gcc libc6-dev make autoconf automake libtool pkg-config
    mpich libmpich-dev libopenblas-dev liblapacke-dev libscalapack-mpich-dev libhdf5-mpich-dev
    libpapi-dev libcsv-dev zlib1g-dev libjansson-dev libpopt-dev libcmocka-dev
    libprotobuf-c-dev protobuf-c-compiler libsqlite3-dev libutf8proc-dev
    libnghttp2-dev libevent-dev libssl-dev libcurl4-openssl-dev libhttp-parser-dev
)

open_mpi_packages=(openmpi-bin libopenmpi-dev libscalapack-openmpi-dev libhdf5-openmpi-dev)
# shellcheck disable=SC2034 # for the scripts that source this one
slurm_packages=(slurmctld slurmd slurm-client munge iproute2)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the packages that are missing and that the system has, along with what a build
# needs.
install_packages() {
    local package missing=() offered=()
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu: install what docs/install.md lists yourself." >&2
        return
    fi
    for package in "${build_packages[@]}" "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    as_root apt-get update -qq
    for package in "${missing[@]}"; do
        if [[ $(LC_ALL=C apt-cache policy "$package") == *'Candidate: '[0-9]* ]]; then
            offered+=("$package")
        else
            echo "This system has no package $package."
        fi
    done
    ((${#offered[@]} > 0)) || return 0
    echo "Installing ${offered[*]}"
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${offered[@]}" >/dev/null
}

# This build of mpi4py is for MPICH. It is to use the system's, so it must not bring its own.
create_python() {
    local conda=(--yes --quiet --prefix "$1" --override-channels --channel conda-forge)
    micromamba create "${conda[@]}" python=3.11 libparquet pyarrow polars pandas 'scikit-learn>=1.6' &&
        ln -s "/usr/lib/$(uname -m)-linux-gnu/libmpich.so.12" "$1/lib/libmpi.so.12" &&
        micromamba install "${conda[@]}" --no-deps mpi4py=4.1.1=py311h6c43bbb_103
}

# Debian has no libparquet, pyarrow or Polars. Without them, the tests of Python say what they lack.
provide_python() {
    export COVEY_PYTHON=${COVEY_PYTHON:-$python_prefix/bin/python}
    if ! "$COVEY_PYTHON" -c 'import mpi4py, polars' 2>/dev/null && command -v micromamba >/dev/null; then
        create_python "$python_prefix" || true
    fi
}

# configure_in FOLDER [CONFIGURE-ARGUMENT...]: unless the arguments choose an MPI or a launcher, it
# falls back to Open MPI where the system's MPICH can't start a job, as on Ubuntu 24.04.
configure_in() {
    local folder=$1 status=0 launcher_does_not_fit=3
    shift
    [[ -x $source_dir/configure ]] || autoreconf --install "$source_dir"
    mkdir -p "$folder"
    (cd "$folder" && "$source_dir/configure" --quiet "$@") || status=$?
    if ((status != launcher_does_not_fit)) || [[ $* =~ -mpich|-openmpi|MPI(CH)?_LIBS=|MPIEXEC= ]]; then
        return "$status"
    fi
    echo "This system's MPICH is broken, so Covey is built with Open MPI."
    install_packages "${open_mpi_packages[@]}"
    configure_in "$folder" --with-openmpi "$@"
}

# make_in FOLDER [MAKE-ARGUMENT...]
make_in() {
    make --no-print-directory --jobs "$cores" --directory "$@"
}
