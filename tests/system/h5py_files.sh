#!/usr/bin/env bash
# Tables and matrices as h5py writes them: see write-hdf5.py and write-virtual.py.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"
# shellcheck source=tests/support/meddling.sh
source "$COVEY_SOURCE/tests/support/meddling.sh"

python=/usr/bin/python3
"$python" -c 'import h5py' 2>/dev/null || skip "$python lacks h5py"

write_files() {
    limited "$python" "$COVEY_SOURCE/tests/support/write-hdf5.py"
}

test_every_form_of_a_table_imports_as_its_csv() {
    write_files
    covey import table.csv -o expected.h5
    local table
    for table in table-*.h5; do
        covey import "$table" -o imported.h5
        cmp expected.h5 imported.h5
    done
}

test_every_form_of_a_matrix_gives_the_same_product() {
    write_files
    local form
    for form in {0..24}; do
        covey matmul "matrices.h5:/forms/m$form" "matrices.h5:/forms/m$form" -o "C$form.h5:/C" \
            --code none --no-trace
    done
    limited "$python" -c 'import h5py
expected = h5py.File("matrices.h5")["product"][:]
assert all((h5py.File(f"C{i}.h5")["C"][:] == expected).all() for i in range(25))'
}

test_a_table_is_read_without_taking_a_lock() {
    write_files
    limited flock --exclusive table-packed.h5 "$COVEY" info table-packed.h5 --json >info.json
    expect_json info.json '.rows == 300'
}

test_a_virtual_table_without_its_source_is_not_read_as_zeros() {
    write_files
    rm table-fixed.h5
    expect_refusal 2 'its source table-fixed.h5 is not there' covey info table-virtual.h5
}

write_virtual_files() {
    limited "$python" "$COVEY_SOURCE/tests/support/write-virtual.py"
}

test_values_are_found_in_other_files() {
    write_virtual_files
    covey import plain.h5 -o expected.h5
    local file
    for file in good-*.h5; do
        covey import "$file:/A" -o imported.h5
        cmp expected.h5 imported.h5
        covey_on 2 matmul "$file:/A" plain.h5 -o C.h5 --code scalapack
        matrices check plain.h5 plain.h5 C.h5
    done
    mkdir parts
    mv top.h5 parts
    HDF5_VDS_PREFIX=absent:parts covey import good-whole.h5 -o imported.h5
    cmp expected.h5 imported.h5
}

test_a_dataset_with_a_hole_is_refused() {
    write_virtual_files
    local file
    for file in bad-*.h5; do
        expect_refusal 2 "$file:.* (is a virtual dataset|keeps its values)" covey info "$file"
        expect_refusal 2 "$file:.* (is a virtual dataset|keeps its values)" \
            covey matmul plain.h5 "$file" -o C.h5
    done
}

test_sources_count_as_inputs() {
    write_virtual_files
    expect_refusal 2 'top.h5 is an input' covey import good-nested.h5 -o top.h5
    chmod 600 top.h5
    covey import good-link.h5 -o imported.h5
    covey matmul plain.h5 good-nested.h5 -o C.h5
    [[ $(stat --format=%a imported.h5 C.h5) == $'600\n600' ]]
    expect_refusal 1 'top.h5 changed during the job' meddled D.h5.partial \
        'cp top.h5 new && mv new top.h5' 2 "$COVEY" matmul plain.h5 good-nested.h5 -o D.h5
}

test_a_model_refuses_arrays_of_another_shape() {
    write_files
    local table shape train=(train --target y --member tree --folds 2 --no-history -o model.h5)
    covey import images-4x4.h5 -o imported.h5
    for table in images-4x4.h5 imported.h5; do
        covey "${train[@]}" "$table"
        covey predict model.h5 images-4x4x1.h5 -o predictions.csv
        for shape in 6x6 2x8 3x3; do
            covey import "images-$shape.h5" -o other.h5
            expect_refusal 2 "shape $shape .* 4x4" covey eval model.h5 other.h5
            expect_refusal 2 "shape $shape .* 4x4" covey predict model.h5 "images-$shape.h5" -o -
        done
    done
    expect_refusal 2 'shape 2x8' covey "${train[@]}" imported.h5 --valid images-2x8.h5
}

test_a_row_in_matlab_is_a_row() {
    write_files
    covey import numpy.h5 -o expected.h5
    covey import matlab.h5 -o imported.h5
    cmp expected.h5 imported.h5
}

test_a_netcdf_table_is_unpacked() {
    write_files
    covey import netcdf.csv -o expected.h5
    covey import netcdf.h5 -o imported.h5 2>stderr
    cmp expected.h5 imported.h5
    [[ ! -s stderr ]]
}

test_a_netcdf_matrix_is_unpacked_by_every_method() {
    write_files
    local code
    for code in none polynomial scalapack; do
        covey_on 3 matmul matrices.h5:/packed matrices.h5:/shifted -o C.h5 --code "$code"
        matrices check matrices.h5:/forms/m0 matrices.h5:/forms/m0 C.h5
        expect_refusal 2 'holed has no value at \[7, 2\]' \
            covey_on 3 matmul matrices.h5:/packed matrices.h5:/holed -o D.h5 --code "$code"
    done
    [[ ! -e D.h5 ]]
}

run_tests
