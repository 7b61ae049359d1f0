system_tests += tests/system/configure.sh

EXTRA_DIST += \
	tests/support/make-table.awk \
	tests/support/slurm-cluster \
	tests/support/system.sh
