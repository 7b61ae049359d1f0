#!/usr/bin/env bash
# The installed package, as a program that uses it sees it.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

install_here() {
    MAKEFLAGS='' make --silent --directory "$COVEY_BUILD" install DESTDIR="$PWD/root"
    PKG_CONFIG_PATH=$(dirname "$(find "$PWD/root" -name covey.pc)")
    export PKG_CONFIG_PATH
    libdir=$PWD/root$(pkg-config --variable=libdir covey)
}

# build_and_run_example PKG-CONFIG-OPTION...
build_and_run_example() {
    local flags compiler includedir
    includedir=$PWD/root$(pkg-config --variable=includedir covey)
    read -ra compiler <<<"$CC"
    read -ra flags < <(pkg-config --define-variable=libdir="$libdir" \
        --define-variable=includedir="$includedir" --cflags --libs "$@" covey)
    "${compiler[@]}" -std=c11 -Wall -Wextra -Werror -o example \
        "$COVEY_SOURCE/examples/in_memory.c" "${flags[@]}" -Wl,-rpath,"$libdir"
    limited "$MPIEXEC" -n 3 ./example >printed
    expect_text printed '^Trained on 2 of 3 ranks'
    expect_text printed '^\(0\.1, 0\.1\) is inside'
    expect_text printed '^\(0\.9, -0\.9\) is outside'
}

test_the_example_links_as_pkg_config_says() {
    install_here
    if [[ -e $libdir/libcovey.so ]]; then
        build_and_run_example
        rm "$libdir"/libcovey.so*
    fi
    if [[ -e $libdir/libcovey.a ]]; then
        build_and_run_example --static
    fi
    pkg-config --libs covey >public
    expect_status 1 grep -E 'hdf5|blas|papi|jansson' public
}

test_the_libraries_export_the_public_functions_alone() {
    install_here
    cat "$COVEY_SOURCE"/include/covey/*.h | tr -d '\n' |
        grep -oE 'COVEY_API [a-z_ *]+\(' | grep -oE 'covey_\w+\($' | tr -d '(' | sort >declared
    local library
    for library in "$libdir"/libcovey.{so,a}; do
        [[ -e $library ]] || continue
        nm --extern-only --defined-only "$library" | awk 'NF == 3 { print $3 }' | sort >exported
        diff declared exported
    done
    expect_text exported covey_train
}

test_the_job_scripts_name_the_installed_command() {
    install_here
    local command script
    command=$(find root -type f -name covey)
    limited "$command" --version
    for script in train predict; do
        grep -F "${command#root}" "$(find root -name "$script.sbatch")"
    done
}

run_tests
