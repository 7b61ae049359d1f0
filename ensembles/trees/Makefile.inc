libinternal_la_SOURCES += \
	ensembles/trees/blocks/block.c \
	ensembles/trees/blocks/block.h \
	ensembles/trees/blocks/holder.c \
	ensembles/trees/blocks/holder.h \
	ensembles/trees/blocks/layout.c \
	ensembles/trees/blocks/layout.h \
	ensembles/trees/blocks/leader.c \
	ensembles/trees/blocks/leader.h \
	ensembles/trees/blocks/searcher.c \
	ensembles/trees/blocks/searcher.h \
	ensembles/trees/blocks/step.c \
	ensembles/trees/blocks/step.h \
	ensembles/trees/blocks/summer.c \
	ensembles/trees/blocks/summer.h \
	ensembles/trees/boosting.c \
	ensembles/trees/boosting_rounds.c \
	ensembles/trees/boosting_rounds.h \
	ensembles/trees/forest.c \
	ensembles/trees/gain_search.c \
	ensembles/trees/gain_search.h \
	ensembles/trees/gradients.c \
	ensembles/trees/gradients.h \
	ensembles/trees/grower.c \
	ensembles/trees/grower.h \
	ensembles/trees/histogram.c \
	ensembles/trees/histogram.h \
	ensembles/trees/histogram_row.h \
	ensembles/trees/impurity.c \
	ensembles/trees/impurity.h \
	ensembles/trees/monotone.c \
	ensembles/trees/monotone.h \
	ensembles/trees/newton_step.c \
	ensembles/trees/newton_step.h \
	ensembles/trees/newton_tree.c \
	ensembles/trees/newton_tree.h \
	ensembles/trees/packed_sum.c \
	ensembles/trees/packed_sum.h \
	ensembles/trees/partition.c \
	ensembles/trees/partition.h \
	ensembles/trees/route.c \
	ensembles/trees/route.h \
	ensembles/trees/rule.h \
	ensembles/trees/shard_boosting.c \
	ensembles/trees/shard_boosting.h \
	ensembles/trees/tree.c \
	ensembles/trees/tree.h \
	ensembles/trees/tree_model.c \
	ensembles/trees/tree_shapley.c \
	ensembles/trees/tree_shapley.h \
	ensembles/trees/tree_model.h

libtestsupport_la_SOURCES += \
	tests/support/tree_trial.c \
	tests/support/tree_trial.h

unit_tests += \
	tests/unit/test_tree_blocks \
	tests/unit/test_tree_kernels \
	tests/unit/test_tree_kinds \
	tests/unit/test_tree_splits
