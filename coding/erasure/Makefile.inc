libinternal_la_SOURCES += \
	coding/erasure/erasure_code.c \
	coding/erasure/erasure_code.h \
	coding/erasure/spread.c \
	coding/erasure/spread.h

unit_tests += tests/unit/test_erasure_code
