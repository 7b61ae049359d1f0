libinternal_la_SOURCES += \
	ensembles/attribution.h \
	ensembles/calibration.c \
	ensembles/calibration.h \
	ensembles/combiner.c \
	ensembles/combiner.h \
	ensembles/copies.c \
	ensembles/copies.h \
	ensembles/design.c \
	ensembles/design.h \
	ensembles/design_columns.c \
	ensembles/design_columns.h \
	ensembles/design_make.c \
	ensembles/design_make.h \
	ensembles/drift.c \
	ensembles/drift.h \
	ensembles/fast_exp.h \
	ensembles/fold_file.c \
	ensembles/fold_file.h \
	ensembles/folds.c \
	ensembles/folds.h \
	ensembles/inference.c \
	ensembles/inference.h \
	ensembles/labels.c \
	ensembles/labels.h \
	ensembles/learner.c \
	ensembles/learner.h \
	ensembles/learning_curve.h \
	ensembles/lineage.c \
	ensembles/lineage.h \
	ensembles/metrics.c \
	ensembles/metrics.h \
	ensembles/model.c \
	ensembles/model.h \
	ensembles/model_file.c \
	ensembles/model_join.c \
	ensembles/model_join.h \
	ensembles/model_rows.c \
	ensembles/model_rows.h \
	ensembles/practice.c \
	ensembles/practice.h \
	ensembles/presets.c \
	ensembles/presets.h \
	ensembles/row_predictor.c \
	ensembles/row_predictor.h \
	ensembles/selection.c \
	ensembles/selection.h \
	ensembles/small_fit.c \
	ensembles/small_fit.h \
	ensembles/spec.c \
	ensembles/spec.h \
	ensembles/spec_space.c \
	ensembles/spec_space.h \
	ensembles/stacked_table.c \
	ensembles/stacked_table.h \
	ensembles/target.c \
	ensembles/target.h \
	ensembles/target_order.c \
	ensembles/target_order.h \
	ensembles/training_rows.c \
	ensembles/training_rows.h

unit_tests += \
	tests/unit/test_combiner \
	tests/unit/test_copies \
	tests/unit/test_design \
	tests/unit/test_folds \
	tests/unit/test_learners \
	tests/unit/test_metrics \
	tests/unit/test_model \
	tests/unit/test_predictor \
	tests/unit/test_presets \
	tests/unit/test_target_order

libtestsupport_la_SOURCES += \
	tests/support/designs.c \
	tests/support/designs.h
