libinternal_la_SOURCES += \
	ensembles/objectives/asymmetric.c \
	ensembles/objectives/logistic.c \
	ensembles/objectives/objective.c \
	ensembles/objectives/objective.h \
	ensembles/objectives/pinball.c \
	ensembles/objectives/softmax.c \
	ensembles/objectives/squared.c \
	ensembles/objectives/tweedie.c

unit_tests += tests/unit/test_objectives
system_tests += tests/system/losses.sh
