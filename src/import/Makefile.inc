libinternal_la_SOURCES += \
	src/import/import.c

system_tests += tests/system/import.sh
