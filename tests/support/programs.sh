# shellcheck shell=bash
# Inputs for MPI programs that others wrote. Source it after system.sh.

# lammps_input CELLS STEPS: a Lennard-Jones liquid, whose neighbour lists are built when needed.
lammps_input() {
    printf '%s\n' 'units lj' 'lattice fcc 0.85' "region cube block 0 $1 0 $1 0 $1" \
        'create_box 1 cube' 'create_atoms 1 box' 'mass 1 1' 'velocity all create 1.5 2027' \
        'pair_style lj/cut 2.5' 'pair_coeff 1 1 1 1' 'fix motion all nve' 'thermo 50' "run $2"
}

# pblas_timer_input ROWS COLUMNS SIZE PRODUCTS: for dpb3tim, on a grid of that shape.
pblas_timer_input() {
    local value values=("'N'" "'L'" "'N'" "'N'" "'U'" "$3" "$3" "$3")
    for _ in A B C; do
        values+=("$3" "$3" 64 64 64 64 0 0 1 1)
    done
    printf '%s\n' "'Products'" "'Covey'" "'unused'" 6 64 1 "$1" "$2" 1.0D0 0.0D0 "$4"
    for value in "${values[@]}"; do
        yes "$value" | head -n "$4" | paste -s -d ' ' || true
    done
    printf '%-8s%s\n' PDGEMM T PDSYMM F PDSYRK F PDSYR2K F PDTRMM F PDTRSM F PDGEADD F PDTRADD F
}
