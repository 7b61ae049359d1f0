# shellcheck shell=bash
# Inputs for MPI programs that others wrote. Source it after system.sh.

# lammps_input CELLS STEPS: a Lennard-Jones liquid, whose neighbour lists are built when needed.
lammps_input() {
    printf '%s\n' 'units lj' 'lattice fcc 0.85' "region cube block 0 $1 0 $1 0 $1" \
        'create_box 1 cube' 'create_atoms 1 box' 'mass 1 1' 'velocity all create 1.5 2027' \
        'pair_style lj/cut 2.5' 'pair_coeff 1 1 1 1' 'fix motion all nve' 'thermo 50' "run $2"
}

# repeated COUNT WORD
repeated() {
    seq "$1" | sed "s/.*/$2/" | paste -s -d ' '
}

# pblas_timer_input ROWS COLUMNS SIZE GRIDS: for dpb3tim, which has room for 2 MB, 20 grids and 20
# problems. It times all its routines on each.
pblas_timer_input() {
    local value values=("'N'" "'L'" "'N'" "'N'" "'U'" "$3" "$3" "$3")
    for _ in A B C; do
        values+=("$3" "$3" 64 64 64 64 0 0 1 1)
    done
    printf '%s\n' "'Products'" "'Covey'" "'unused'" 6 256 "$4" "$(repeated "$4" "$1")" \
        "$(repeated "$4" "$2")" 1.0D0 0.5D0 "${PROBLEMS:-20}"
    for value in "${values[@]}"; do
        repeated "${PROBLEMS:-20}" "$value"
    done
    printf '%-8sT\n' PDGEMM PDSYMM PDSYRK PDSYR2K PDTRMM PDTRSM PDGEADD PDTRADD
}

# hpcc_input ROWS COLUMNS SIZE
hpcc_input() {
    sed -E "s/^[0-9]+ +Ps/$1 Ps/; s/^[0-9]+ +Qs/$2 Qs/; s/^[0-9]+ +Ns/$3 Ns/" \
        /usr/share/doc/hpcc/examples/_hpccinf.txt
}
