#!/usr/bin/env bash
# What helps at the prompt: examples, suggestions, the man page and completion.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

commands() {
    covey --help | awk '/^  [a-z]/ { print $1 }'
}

options_of() {
    covey "$1" --help | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p'
}

make_the_files_of_the_examples() {
    make_table binary 300 1 >test.csv
    covey import test.csv -o data.h5
    sed '1s/y$/income/' test.csv | tee adult.csv train.csv >clicks.csv
    head -n 6 test.csv | awk '{ print $0 "," (NR == 1 ? "id" : NR) }' >new.csv
    make_table regression 300 1 | sed '1s/y$/price/' >sales.csv
    tr ,. ';,' <sales.csv | sed 's/green/gr\xfcn/' >umsatz.csv
    gzip --keep new.csv sales.csv
    make_factors 40 30 20
    matrices make X.h5:/X 40 20
    mkdir runs
    covey train test.csv --target y -o runs/first.h5 --member tree
}

# The examples run as they are printed, except that calibration is cut short. Those with a
# server are left to offload.sh.
make_the_programs_of_the_examples() {
    mkdir bin
    cat >bin/covey <<'SCRIPT'
#!/bin/sh
[ "$1" != calibrate ] || set -- "$@" --time-limit 1s
exec "$COVEY" "$@"
SCRIPT
    printf '#!/bin/sh\nexec %s "$@"\n' "$(command -v "$MPIEXEC")" | tee bin/srun >bin/mpiexec
    printf '#!/bin/sh\nSTEPS=2 exec %s\n' "$COVEY_BUILD/tests/support/spmd" | tee bin/lmp >solver
    chmod +x bin/* solver
}

test_every_example_runs() {
    make_the_files_of_the_examples
    make_the_programs_of_the_examples
    local name example
    for name in $(commands); do
        examples_of "$name" >examples
        expect_text examples "covey $name"
        while read -r example; do
            PATH=$PWD/bin:$PATH expect_status 0 limited bash -o pipefail -c "$example"
        done < <(grep -vE 'covey serve |--server' examples)
    done
    expect_product
}

test_every_option_is_listed_once_and_known_to_the_library() {
    local name option all
    for name in $(commands); do
        options_of "$name" | sort >options
        [[ $name == profile ]] || expect_text options '^--json$' # its output is the program's
        [[ -z $(uniq --repeated options) ]]
        sed "s/^/$name /" options >>listed
    done
    all=$(grep -vE -- '--(help|status-file)$' listed | sort --unique --key=2)
    while read -r name option; do
        expect_status 2 covey "$name" "$option" 1 too many arguments
        expect_status 1 grep -E 'no option|unknown option' stderr
    done <<<"$all"
}

# suggests MEANT ARGUMENT...
suggests() {
    expect_refusal 2 "Did you mean \"?$1\"?\\?" covey "${@:2}"
}

test_slips_get_a_suggestion() {
    make_table binary 100 1 >t.csv
    local option train=(train t.csv -o model.h5 --target y)
    suggests train trian
    suggests predict pred
    suggests --version --verison
    suggests --folds "${train[@]}" --flods=3
    suggests --time-limit "${train[@]}" --timelimit 5m
    suggests --seed "${train[@]}" -seed 1
    suggests regress "${train[@]}" --task regres
    suggests fast "${train[@]}" --preset FAST
    suggests gbt "${train[@]}" --member gtb
    suggests leaves "${train[@]}" --member gbt:laeves=3
    suggests all "${train[@]}" --member mlp:span=al
    suggests colour train t.csv -o model.h5 --target color
    for option in --weight --group --ignore --categorical; do
        suggests colour "${train[@]}" "$option" color
    done
    covey "${train[@]}" --member tree
    suggests colour predict model.h5 t.csv -o out.csv --keep color
    suggests coded predict model.h5 t.csv -o out.csv --mode code
    suggests polynomial matmul A.h5 B.h5 -o C.h5 --code polynomal
}

test_the_man_page_has_every_option_and_example() {
    need_tools man
    LC_ALL=C.UTF-8 MANWIDTH=200 man --warnings=w --local-file "$COVEY_BUILD/generated/covey.1" \
        >page 2>warnings
    diff /dev/null warnings
    local name line
    for name in $(commands); do
        expect_text page "^ +covey $name\$"
        while read -r line; do
            grep -qF -- "$line" page || fail "The man page lacks: $line"
        done < <(options_of "$name" && examples_of "$name")
    done
    expect_status 1 grep '@[A-Za-z]*@' page
}

# completes LINE EXPECTED
completes() {
    local line
    line=$(PATH=$COVEY_BUILD:$PATH completed "$COVEY_SOURCE/src/cli/shell/covey.bash" "covey $1")
    [[ $line == "covey $2" ]] || fail "\"$1\" became \"$line\", not \"$2\""
}

test_the_tab_key_completes() {
    mkdir scratch
    touch 'sales (1).csv' scores.csv
    completes tr train
    completes 'help cal' 'help calibrate'
    completes 'train sa' 'train sales (1).csv'
    completes 'train --valid=sco' 'train --valid=scores.csv'
    completes 'train --scratch s' 'train --scratch scratch/'
    completes 'train --target sa' 'train --target sa'
    completes 'train --stack sa' 'train --stack sales (1).csv'
    completes 'train --task r' 'train --task regress'
    completes 'train --task=c' 'train --task=classify'
    completes 'matmul --code ent' 'matmul --code entangled'
    completes 'plan --member=fo' 'plan --member=forest'
    completes 'plan --precision=' 'plan --precision=float'
    completes 'predict --ke' 'predict --keep'
    completes 'train --ke' 'train --ke'
    completes 'matmul -o sco' 'matmul -o scores.csv'
}

# offered COMMAND OPTION: the values that completion offers, sorted.
offered() {
    bash -c 'source "$1"; compopt() { :; }; _covey_offer_values "$2" "$3" "" "$4="
        printf "%s\n" "${COMPREPLY[@]}"' - "$COVEY_SOURCE/src/cli/shell/covey.bash" "$COVEY" "$@" |
        sort
}

test_completion_offers_the_codes_and_kinds_that_exist() {
    expect_status 2 covey matmul --code '?'
    diff <(offered matmul --code) <(grep -oP 'one of \K[a-z|]+' stderr | tr '|' '\n' | sort)
    expect_status 2 covey train --member '?'
    diff <(offered train --member) <(grep -oP 'kinds are \K[a-z, ]+' stderr | grep -oE '\w+' | sort)
}

run_tests
