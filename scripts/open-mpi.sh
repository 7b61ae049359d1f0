# shellcheck shell=sh
# Lets Open MPI's mpiexec start jobs on one machine as MPICH's does: for root too, as in a
# container, on more ranks than cores, and without binding each rank to a single core.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none

# The same for Open MPI 5.
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export PRTE_MCA_hwloc_default_binding_policy=none
