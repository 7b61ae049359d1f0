libinternal_la_SOURCES += \
	src/train/assemble.c \
	src/train/assemble.h \
	src/train/calibrate.c \
	src/train/distributed/block_boosting.c \
	src/train/distributed/coded_gradient.c \
	src/train/distributed/coded_gradient.h \
	src/train/distributed/coded_linear.c \
	src/train/distributed/coded_mlp.c \
	src/train/distributed/distributed.c \
	src/train/distributed/distributed.h \
	src/train/distributed/exact_ridge.c \
	src/train/distributed/method.h \
	src/train/errands.c \
	src/train/errands.h \
	src/train/feature_stage.c \
	src/train/feature_stage.h \
	src/train/feature_task.c \
	src/train/feature_task.h \
	src/train/fit_forecast.c \
	src/train/fit_forecast.h \
	src/train/fit_gate.c \
	src/train/fit_gate.h \
	src/train/fit_journal.c \
	src/train/fit_journal.h \
	src/train/fit_shards.c \
	src/train/fit_shards.h \
	src/train/fit_task.c \
	src/train/fit_task.h \
	src/train/fit_view.c \
	src/train/fit_view.h \
	src/train/fitting.c \
	src/train/fitting.h \
	src/train/generated.c \
	src/train/generated.h \
	src/train/identity.c \
	src/train/identity.h \
	src/train/label_file.c \
	src/train/label_file.h \
	src/train/member_choice.c \
	src/train/member_choice.h \
	src/train/member_list.c \
	src/train/member_list.h \
	src/train/memory_budget.c \
	src/train/memory_budget.h \
	src/train/out_of_fold.c \
	src/train/out_of_fold.h \
	src/train/refit.c \
	src/train/refit.h \
	src/train/search.c \
	src/train/search.h \
	src/train/shard_loan.c \
	src/train/shard_loan.h \
	src/train/stacking.c \
	src/train/stacking.h \
	src/train/stage_record.c \
	src/train/stage_record.h \
	src/train/table_stream.c \
	src/train/table_stream.h \
	src/train/time_budget.c \
	src/train/time_budget.h \
	src/train/train.c \
	src/train/training_data.c \
	src/train/training_data.h \
	src/train/training_input.c \
	src/train/update/blend.c \
	src/train/update/blend.h \
	src/train/update/trial.c \
	src/train/update/trial.h \
	src/train/update/update.c \
	src/train/update/update.h \
	src/train/training_input.h \
	src/train/weighing.c \
	src/train/weighing.h

libtestsupport_la_SOURCES += tests/support/sharded_job.c tests/support/sharded_job.h
unit_tests += \
	tests/unit/test_fit_journal \
	tests/unit/test_journal \
	tests/unit/test_placement \
	tests/unit/test_shard_cache
mpi_tests += tests/mpi/test_coded_gradient
system_tests += \
	tests/system/all_rows.sh \
	tests/system/distributed.sh \
	tests/system/memory.sh \
	tests/system/resume.sh \
	tests/system/search.sh \
	tests/system/shard_cache.sh \
	tests/system/stacking.sh \
	tests/system/time_limit.sh
EXTRA_DIST += bench/all_rows.py bench/collective_peer.py bench/count-bytes.c
mpi_tests += tests/mpi/test_shard_loan
EXTRA_DIST += bench/peer_shards.py bench/slow-reads.c bench/time_limit.py
system_tests += tests/system/update.sh
