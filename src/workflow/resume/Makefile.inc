libinternal_la_SOURCES += \
	src/runtime/journal.c \
	src/runtime/journal.h \
	src/workflow/resume/fit_journal.c \
	src/workflow/resume/fit_journal.h \
	src/workflow/resume/identity.c \
	src/workflow/resume/identity.h
