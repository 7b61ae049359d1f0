# shellcheck shell=bash
# Jobs of eight ranks on the private Slurm cluster, of which some are slowed from outside.
# Source it after system.sh.

declare -A ranks_at=([nowhere]='' [rank]='5' [node]='2 3' [switch]='4 5 6 7')

# What blamed_places must print for each.
# shellcheck disable=SC2034 # for the scripts that source this one
declare -A truth_at=([nowhere]='' [rank]='slow_rank node3 5 compute'
    [node]='slow_node node2 2,3 compute' [switch]='slow_switch right 4,5,6,7 compute')

# Of a core. Eight ranks must fit on two, or the slow ones would leave their time to the others.
usual_share=0.2 slow_share=0.05

# shares_with_slow PLACE: for capped.py.
shares_with_slow() {
    local rank shares=$usual_share
    for rank in ${ranks_at[$1]}; do
        shares+=",$rank=$slow_share"
    done
    echo "$shares"
}

# prepare train|matmul
prepare() {
    if [[ $1 == train ]]; then
        make_table multiclass 12000 1 >train.csv
    else
        make_factors 5000 5000 5000
    fi
}

# run_on_slurm SHARES COMMAND...
run_on_slurm() {
    limited srun --quiet --mpi="${COVEY_SLURM_MPI:-pmi2}" \
        --nodes=4 --ntasks-per-node=2 --distribution=block \
        "$COVEY_SOURCE/bench/capped.py" --after 0.5 "$@" >job.log 2>&1 ||
        fail "The job failed: $(cat job.log)"
}

# run_capped train|matmul SHARES: leaves the trace in job.trace.h5.
run_capped() {
    local arguments=(A.h5:/A B.h5:/B -o C.h5:/C)
    [[ $1 == matmul ]] || arguments=(train.csv --target y -o model.h5 --no-history
        --member 'gbt:trees=300,patience=0,count=2' --member forest:trees=60
        --member extra:trees=60 --member 'mlp:hidden=64,epochs=30,patience=0' --member linear)
    run_on_slurm "$2" "$COVEY" "$1" "${arguments[@]}" --threads 1 --trace job.trace.h5
}

# Prints a line for each finding of job.trace.h5 that blames a place.
blamed_places() {
    covey report job.trace.h5 --json >report.json
    jq --raw-output '.findings[] | select(.kind | test("^(slow|frozen)_"))
        | "\(.kind) \(.location) \(.ranks | map(tostring) | join(",")) \(.cause)"' report.json
}
