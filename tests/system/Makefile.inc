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

system_tests += tests/system/threads.sh
dist_example_DATA += examples/predict.c
EXTRA_PROGRAMS += examples/predict tests/support/predict-in-threads
examples_predict_LDADD = libcovey.a $(DEPENDENCY_LIBS)
tests_support_predict_in_threads_LDADD = libcovey.a $(DEPENDENCY_LIBS)
check_DATA += examples/predict$(EXEEXT) tests/support/predict-in-threads$(EXEEXT)
