libinternal_la_SOURCES += \
	src/predict/coded/coded.c \
	src/predict/coded/coded.h \
	src/predict/coded/layers.c \
	src/predict/coded/layers.h \
	src/predict/coded/mode.c

system_tests += tests/system/coded_inference.sh
EXTRA_DIST += bench/coded_inference.py
