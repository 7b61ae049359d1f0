libinternal_la_SOURCES += \
	src/workflow/resume/fit_journal.c \
	src/workflow/resume/fit_journal.h \
	src/workflow/resume/identity.c \
	src/workflow/resume/identity.h \
	src/workflow/resume/leftovers.c \
	src/workflow/resume/leftovers.h

system_tests += tests/system/resume.sh tests/system/stopping.sh
unit_tests += tests/unit/test_fit_journal tests/unit/test_journal
