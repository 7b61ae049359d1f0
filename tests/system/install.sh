#!/usr/bin/env bash
# The installed package, as a program that uses it sees it.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

make_here() {
    MAKEFLAGS='' make --silent --directory "$COVEY_BUILD" "$1" DESTDIR="$PWD/root"
}

install_here() {
    make_here install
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

test_every_example_builds_as_its_heading_says() {
    install_here
    local example recipe includedir static=
    includedir=$PWD/root$(pkg-config --variable=includedir covey)
    sed -i "s|^libdir=.*|libdir=$libdir|; s|^includedir=.*|includedir=$includedir|" \
        "$PKG_CONFIG_PATH/covey.pc"
    [[ -e $libdir/libcovey.so ]] || static=--static
    find root -path '*/examples/*.c' -exec cp {} . \;
    for example in *.c; do
        recipe=$(sed -n '/^ \* *cc /{ :more; /\\$/{ N; b more }; s/\\\n \*//g; s/^ \* *cc //p }' "$example")
        eval "$CC ${recipe/--libs/--libs $static}"
        [[ -x ${example%.c} ]]
    done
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

# Installs, and loads the module as if the staging folder were the root.
load_module() {
    need_tools modulecmd
    install_here
    local file
    file=$(find root -path '*/modulefiles/covey/*')
    sed -i "s|{/|{$PWD/root/|" "$file"
    unset MANPATH XDG_DATA_DIRS PKG_CONFIG_PATH LOADEDMODULES _LMFILES_ "${!__MODULES_@}"
    export MODULEPATH=$PWD/${file%/covey/*}
    eval "$(modulecmd bash load covey)"
}

test_the_module_adds_covey_and_hides_nothing() {
    need_tools man
    local path_before=$PATH
    load_module
    [[ $(type -P covey) == "$PWD"/root/* && $(man --where covey) == "$PWD"/root/* ]]
    [[ $(command covey --version) == "covey $(pkg-config --modversion covey)" ]]
    [[ $(manpath --quiet) == *:/usr/share/man* && $XDG_DATA_DIRS == *:/usr/share ]]
    eval "$(modulecmd bash unload covey)"
    [[ $PATH == "$path_before" && ${MANPATH:-}$XDG_DATA_DIRS != *"$PWD"* ]]
}

test_bash_finds_the_completion_through_the_module() {
    local package=/usr/share/bash-completion/bash_completion
    [[ -e $package ]] || skip "bash-completion is not installed"
    load_module
    [[ $(completed "$package" 'covey train --tar') == 'covey train --target' ]]
}

test_the_installed_command_needs_no_other_file() {
    install_here
    find root -type f -name covey -exec mv {} . \;
    rm -r root
    make_tables binary
    COVEY=$PWD/covey
    covey plan train.csv --target y --ranks 2 --no-history --json >plan.json
    expect_json plan.json '.seconds > 0'
    covey_on 2 train train.csv --target y -o model.h5 --member tree
    covey report model.trace.h5 -o report.html
    expect_text report.html '</script>'
}

test_uninstalling_leaves_only_what_was_not_ours() {
    install_here
    local alerts page
    alerts=$(find root -name alerts.yml) page=$(find root -name install.md)
    cmp "$alerts" "$COVEY_SOURCE/jobs/prometheus/alerts.yml"
    touch "${page%/*}/site.md"
    make_here uninstall
    [[ $(find root ! -type d) == "${page%/*}/site.md" ]]
}

run_tests
