libinternal_la_SOURCES += \
	ensembles/features/arithmetic.c \
	ensembles/features/arithmetic.h \
	ensembles/features/calendar.c \
	ensembles/features/calendar.h \
	ensembles/features/cross_fit.c \
	ensembles/features/cross_fit.h \
	ensembles/features/feature_set.c \
	ensembles/features/feature_set.h \
	ensembles/features/generator.c \
	ensembles/features/generator.h \
	ensembles/features/groups.c \
	ensembles/features/key_table.c \
	ensembles/features/key_table.h \
	ensembles/features/leads.c \
	ensembles/features/leads.h \
	ensembles/features/lookup.c \
	ensembles/features/lookup.h \
	ensembles/features/proposals.c \
	ensembles/features/proposals.h \
	ensembles/features/screening.c \
	ensembles/features/screening.h \
	ensembles/features/terms.c \
	ensembles/features/terms.h \
	ensembles/features/text.c \
	ensembles/features/view.c \
	ensembles/features/view.h

unit_tests += tests/unit/test_features
system_tests += tests/system/features.sh
EXTRA_DIST += bench/prepared_peer.py bench/untidy.py tests/support/untidy-table.awk
