libinternal_la_SOURCES += \
	src/workflow/resume/fit_journal.h
