system_tests += \
	tests/system/awkward_tables.sh \
	tests/system/awkward_values.sh \
	tests/system/configure.sh \
	tests/system/defaults.sh \
	tests/system/folders.sh \
	tests/system/h5py_files.sh \
	tests/system/inputs.sh \
	tests/system/install.sh \
	tests/system/limits.sh \
	tests/system/main_job.sh \
	tests/system/overwriting.sh \
	tests/system/refusals.sh \
	tests/system/reproducible.sh \
	tests/system/slurm.sh \
	tests/system/usage.sh

EXTRA_DIST += \
	tests/support/journal.sh \
	tests/support/make-table.awk \
	tests/support/slurm-cluster \
	tests/support/system.sh \
	tests/support/write-hdf5.py \
	tests/support/write-virtual.py

system_tests += tests/system/changing_inputs.sh tests/system/permissions.sh
EXTRA_DIST += tests/support/meddle.c tests/support/meddling.sh

system_tests += tests/system/threads.sh
dist_example_DATA += examples/predict.c
EXTRA_PROGRAMS += examples/predict tests/support/predict-in-threads
examples_predict_LDADD = libcovey.a $(DEPENDENCY_LIBS)
tests_support_predict_in_threads_LDADD = libcovey.a $(DEPENDENCY_LIBS)
test_helpers += examples/predict$(EXEEXT) tests/support/predict-in-threads$(EXEEXT)

system_tests += tests/system/counters.sh
unit_tests += tests/unit/test_counters
tests_unit_test_counters_SOURCES = \
	tests/unit/test_counters.c \
	tests/support/fake_papi.c \
	tests/support/fake_papi.h
EXTRA_DIST += tests/support/fake-pmu.c
EXTRA_PROGRAMS += tests/support/papi-host
tests_support_papi_host_LDADD = libcovey.a $(DEPENDENCY_LIBS)
test_helpers += tests/support/papi-host$(EXEEXT)
