# shellcheck shell=bash
# What the scripts share: installing Debian or Ubuntu packages, and building under build/.

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # for the scripts that source this one
build_root=${COVEY_BUILD_ROOT:-$source_dir/build}
cores=$(nproc)

build_packages=(
    gcc libc6-dev make autoconf automake libtool pkg-config
    mpich libmpich-dev libopenblas-dev liblapacke-dev libscalapack-mpich-dev libhdf5-mpich-dev
    libpapi-dev libcsv-dev zlib1g-dev libjansson-dev libpopt-dev libcmocka-dev
    libprotobuf-c-dev protobuf-c-compiler libsqlite3-dev libutf8proc-dev
)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the packages that are missing, along with what a build needs.
install_packages() {
    local package missing=()
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu: install what docs/install.md lists yourself." >&2
        return
    fi
    for package in "${build_packages[@]}" "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    echo "Installing ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# configure_in FOLDER [CONFIGURE-ARGUMENT...]
configure_in() {
    local folder=$1
    shift
    [[ -x $source_dir/configure ]] || autoreconf --install "$source_dir"
    mkdir -p "$folder"
    (cd "$folder" && "$source_dir/configure" --quiet "$@")
}

# make_in FOLDER [MAKE-ARGUMENT...]
make_in() {
    make --no-print-directory --jobs "$cores" --directory "$@"
}
