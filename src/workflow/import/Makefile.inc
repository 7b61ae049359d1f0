libinternal_la_SOURCES += \
	src/workflow/import/shared_parsing.c \
	src/workflow/import/shared_parsing.h

system_tests += tests/system/import.sh
