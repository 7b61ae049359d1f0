system_tests += \
	tests/system/awkward_tables.sh \
	tests/system/configure.sh \
	tests/system/inputs.sh \
	tests/system/install.sh \
	tests/system/main_job.sh \
	tests/system/refusals.sh \
	tests/system/reproducible.sh \
	tests/system/slurm.sh \
	tests/system/usage.sh

EXTRA_DIST += \
	tests/support/make-table.awk \
	tests/support/slurm-cluster \
	tests/support/system.sh
