#!/usr/bin/env bash
# Folders of CSV and HDF5 parts. tests/python/sources.py has those of Parquet.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

# deal_parts FILE ROWS-EACH: into parts/year=N/, and with the column year into whole.csv. Every
# other part has its columns reversed.
deal_parts() {
    awk -F, -v each="$2" 'function fields(line, turned,    f) {
            split(line, f)
            return turned ? f[5] "," f[4] "," f[3] "," f[2] "," f[1] : line
        }
        NR == 1 { header = $0; print $0 ",year" >"whole.csv"; next }
        { part = int((NR - 2) / each); year = 8 + int(part / 2); path = "parts/year=" year "/part." part ".csv" }
        !seen[part]++ { system("mkdir -p parts/year=" year); print fields(header, part % 2) >path }
        { print fields($0, part % 2) >path; print $0 "," year >"whole.csv" }' "$1"
    touch parts/_SUCCESS parts/year=8/empty.csv
    gzip </dev/null >parts/year=8/also-empty.csv.gz
    echo checksum >parts/year=8/.part.0.csv.crc
}

test_parts_are_one_table() {
    make_tables multiclass
    deal_parts train.csv 130
    gzip parts/year=9/part.2.csv
    for table in whole.csv parts/; do
        covey train $table --target y -o model.h5 "${small_ensemble[@]}"
        covey_on 2 predict model.h5 $table -o "${table%[./]*}.out" --keep year --keep a
    done
    cmp whole.out parts.out
}

test_the_ranks_share_large_parts() {
    make_table regression 210000 1 >all.csv
    deal_parts all.csv 70000
    covey import whole.csv -o whole.h5 --threads 1
    covey_on 3 import parts -o parts.h5
    cmp whole.h5 parts.h5
    sed -i '60000s/^[^,]*/oops/' parts/year=8/part.0.csv
    expect_refusal 2 'parts/year=8/part.0.csv:60000: column "a"' covey_on 3 import parts -o parts.h5
}

test_hdf5_parts() {
    /usr/bin/python3 -c 'import h5py' 2>/dev/null || not_run "h5py is not installed"
    mkdir parts
    /usr/bin/python3 -c 'import h5py
for i in range(3):
    with h5py.File(f"parts/{i}.h5", "w") as part:
        part["rows/x"], part["rows/y"] = range(1500 * i, 1500 * i + 1500), [i] * 1500'
    covey train parts:/rows --target y -o model.h5 --member tree --task regress
    covey predict model.h5 parts:/rows -o out.csv --keep x
    awk -F, 'NR > 1 && $1 != NR - 2 { exit 1 } END { exit NR != 4501 }' out.csv
    expect_scores model.h5 parts:/rows '.r2 > 0.98'
}

test_each_part_may_end_in_its_totals() {
    mkdir parts
    for part in 1 2; do
        awk 'BEGIN { print "name,x,y"; for (i = 1; i <= 30; i++) print "n" i % 4 "," i "," 2 * i
            print ",465,930" }' >parts/$part.csv
    done
    covey info parts --json >info.json
    expect_json info.json '.rows == 60'
}

test_faults_name_the_file_and_the_column() {
    mkdir -p parts/deeper
    touch parts/_SUCCESS
    expect_refusal 2 'parts is a folder without any part' covey info parts
    make_table binary 200 1 | tee parts/a.csv | cut -d, -f2- >parts/b.csv
    expect_refusal 2 'parts/b.csv has no column "a", which parts/a.csv has' covey info parts
    sed 's/$/,extra/' parts/a.csv >parts/b.csv
    expect_refusal 2 'parts/a.csv has no column "extra", which parts/b.csv has' covey info parts
    mkdir parts/k=1
    rm parts/b.csv
    cp parts/a.csv parts/k=1
    expect_refusal 2 'parts/a.csv has no column "k"' covey info parts
    rm -r parts/k=1
    expect_refusal 2 parts/a.csv covey import parts -o parts/a.csv
    ln -s .. parts/deeper/up
    expect_refusal 2 'more than 32 deep' covey info parts
    rm parts/deeper/up parts/_SUCCESS
    mkdir parts/_temporary
    expect_refusal 2 'has not finished' covey info parts
    mv parts/_temporary parts/_delta_log
    expect_refusal 2 'Delta' covey info parts
}

test_without_parquet_the_refusal_says_how_to_get_it() {
    cp "$COVEY" alone
    make_tables binary
    printf 'PAR1\x15' >t.parquet
    covey train train.csv --target y -o model.h5 --member tree
    for operands in 't.parquet -o out.csv' 'test.csv -o out.parquet'; do
        # shellcheck disable=SC2086
        limited ./alone predict model.h5 $operands 2>stderr && not_run "a Covey with Parquet is installed"
        grep -q 'cut short' stderr && not_run "a Covey with Parquet is installed"
        expect_text stderr 'parquet: .*conda-forge.*--with-parquet'
    done
}

run_tests
