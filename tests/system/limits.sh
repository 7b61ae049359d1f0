#!/usr/bin/env bash
# What docs/limits.md states: more is refused quickly, with the cause, and within a memory cap.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

python=/usr/bin/python3
train=(train train.csv --target y -o model.h5 --threads 1 --no-history)

# Sanitizers reserve terabytes for their own use, so they run without the cap.
cap_kibibytes=$((1 << 20))
! ldd "$COVEY" | grep -qE 'lib[at]san' || cap_kibibytes=unlimited
export OPENBLAS_NUM_THREADS=1 # it takes a buffer for each core

capped() {
    (ulimit -d "$cap_kibibytes" && "$@")
}

# expect_limit PATTERN ARGUMENT...
expect_limit() {
    expect_refusal 2 "$1" capped covey "${@:2}"
}

# repeat TEXT BYTES
repeat() {
    head -c "$2" < <(yes "$1" | tr -d '\n' || true)
}

# make_wide_table COLUMNS
make_wide_table() {
    awk -v columns="$1" 'BEGIN { for (row = 0; row < 4; row++) for (c = 1; c <= columns; c++)
        printf "%s%d%s", row ? "" : "c", row ? row : c, c < columns ? "," : "\n" }'
}

test_columns() {
    make_wide_table 50000 >wide.csv
    capped covey info wide.csv >stdout
    expect_text stdout c50000
    make_wide_table 262145 >wide.csv
    expect_limit '262,?144' info wide.csv
}

test_a_field() {
    { printf 'a,b\n1,x\n2,' && repeat x 1000000 && printf '\n3,y\n'; } >long.csv
    capped covey info long.csv >stdout
    { printf 'a,b\n1,x\n2,' && repeat x 1200000 && printf '\n3,y\n'; } >long.csv
    expect_limit 'long.csv:3.*1 MiB' info long.csv
}

# predict_endless START TEXT: the text is repeated on standard input for ever.
predict_endless() {
    # shellcheck disable=SC2016 # for the inner shell
    capped limited bash -c 'exec "$COVEY" predict model.h5 - -o - \
        < <(printf "$0"; yes "$1" | tr -d "\n")' "$@"
}

test_endless_lines() {
    make_tables binary
    covey "${train[@]}" --member tree
    local start
    for start in '' "$(head -n 100 test.csv)\n"; do
        expect_refusal 2 'MiB' predict_endless "$start" xxxxxxxx
        expect_refusal 2 'MiB' predict_endless "$start\"" 'x,x,x,x,'
        expect_refusal 2 'columns|^covey: .*fields' predict_endless "$start" '1,1,1,1,'
    done
    expect_status 2 predict_endless '' '                                '
    expect_text stderr '256 MiB'
}

# Members of a gzip file are read one after another, so these hold 16 GiB in 16 MiB.
test_gzip_that_unpacks_to_gigabytes() {
    local text _
    for text in xxxxxxxx '1,1,1,1,'; do
        repeat "$text" $((16 << 20)) | gzip >part.gz
        for _ in {1..1024}; do echo part.gz; done | xargs cat >bomb.gz
        expect_limit 'bomb.gz.*(MiB|columns|fields)' info bomb.gz
    done
}

test_hdf5_that_claims_huge_sizes() {
    "$python" -c 'import h5py' 2>/dev/null || [[ -n ${CI:-} ]] || not_run "$python has no h5py"
    "$python" - <<'END'
import h5py
def claim(path, shape, dtype="f8", **layout):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", shape, dtype, **layout)
claim("wide.h5", (4, 2**40), chunks=(1, 1024))
claim("cube.h5", (4, 2**20, 2**20, 2**20), chunks=(1, 1, 1, 1024))
claim("text.h5", (4,), f"S{2**30}")
claim("tall.h5", (2**50, 2), chunks=(1024, 2))
claim("hollow.h5", (2**36, 2), chunks=(1024, 2))
claim("texts.h5", (4, 1000), f"S{2**20}")
claim("long.h5", (2, 2**31), "u1", chunks=(1, 1024))
claim("square.h5", (2**30, 2**20), "u1", chunks=(64, 64))
with h5py.File("padded.h5", "w") as file:
    file["y"] = range(1500)
    file.create_dataset("name", (1500,), f"S{2**20}", chunks=(1,), compression="gzip")[-1] = b"last"
END
    expect_limit 'wide.h5.*262,?144' info wide.h5
    expect_limit 'cube.h5.*262,?144' info cube.h5
    expect_limit 'text.h5.*1 MiB' info text.h5
    expect_limit 'texts.h5.*256 MiB' info texts.h5
    expect_limit 'tall.h5.*limit is 1099511627776' import tall.h5 -o out.h5
    expect_limit 'hollow.h5.*none of them were written' info hollow.h5
    expect_limit 'long.h5.*side of 2147483648' matmul long.h5 long.h5 --transpose-b -o C.h5
    expect_limit 'no file can hold' matmul square.h5 square.h5 --transpose-b -o C.h5
    capped covey info padded.h5 >stdout
    expect_text stdout 'name.*1499'
}

test_classes() {
    awk 'BEGIN { print "x,y"; for (i = 0; i < 3003; i++) print i % 7 ",c" i % 1001 }' >train.csv
    expect_limit 'more than 1000 different values' "${train[@]}" --member tree
    sed -i '/,c1000$/d' train.csv
    capped covey "${train[@]}" --member tree:depth=2 --folds 1
}

test_levels_beyond_the_limit_count_as_one() {
    awk 'BEGIN { print "x,name"; for (i = 0; i < 1050000; i++) print i % 7 ",n" i }' >names.csv
    capped covey import names.csv -o names.h5 --categorical name 2>stderr
    expect_text stderr 'warning.*"name".*a new level'
}

test_each_size_of_a_member() {
    make_tables binary
    local member
    for member in gbt:trees=1000001 forest:trees=1e18 gbt:leaves=65537 tree:depth=1001 \
        mlp:hidden=16385 mlp:hidden=1x1x1x1x1x1x1x1x1 mlp:batch=65537 tree:count=10001; do
        expect_limit "$member.* must be" "${train[@]}" --member "$member"
    done
    expect_limit 'folds.* to 100,' "${train[@]}" --folds 101
    expect_limit 'threads.* to 4096,' "${train[@]}" --threads 4097
    expect_limit 'shard-rows.* to 67108864,' "${train[@]}" --shard-rows 67108865
}

test_products_of_sizes() {
    make_table regression 20000 1 >train.csv
    local _ member crowd=()
    for member in mlp:hidden=16384x16384x16384x16384x16384x16384 forest:trees=1000000 \
        gbt:trees=1000000,leaves=65536,min_leaf=1,patience=0; do
        expect_limit 'one fit would have a size of' "${train[@]}" --member "$member"
    done
    expect_limit 'one fit would have a size of' \
        plan train.csv --target y --ranks 2 --member forest:trees=1000000
    for _ in {1..11}; do crowd+=(--member tree:count=10000); done
    expect_limit 'has 11000000 fits' "${train[@]}" --folds 100 "${crowd[@]}"
}

test_what_is_within_the_limits_but_not_the_memory_fails_cleanly() {
    [[ $cap_kibibytes != unlimited ]] || not_run "this build can't run under a memory cap"
    make_tables binary
    expect_refusal 1 'memory' capped covey "${train[@]}" --member mlp:hidden=16384x16384x16384
    expect_refusal 1 'cannot start 4096 threads' capped covey "${train[@]}" --threads 4096
    [[ ! -e model.h5 && ! -e model.h5.partial ]]
}

# The bytes of a panel as long as these are more than PBLAS can count.
test_scalapack_multiplies_tall_matrices() {
    local shape
    for shape in '2200000 2 3' '2 3 2200000' '3 2200000 2'; do
        # shellcheck disable=SC2086 # three numbers
        make_factors $shape
        covey_on 2 matmul A.h5 B.h5 -o C.h5 --code scalapack --threads 1
        expect_product
    done
}

run_tests
