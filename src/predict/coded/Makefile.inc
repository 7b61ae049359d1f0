libinternal_la_SOURCES += \
	src/predict/coded/batch.c \
	src/predict/coded/batch.h \
	src/predict/coded/coded.c \
	src/predict/coded/coded.h \
	src/predict/coded/feed.c \
	src/predict/coded/feed.h \
	src/predict/coded/layers.c \
	src/predict/coded/layers.h \
	src/predict/coded/mode.c \
	src/predict/coded/others.c \
	src/predict/coded/others.h

unit_tests += tests/unit/test_coded_feed
system_tests += tests/system/coded_inference.sh
EXTRA_DIST += bench/coded_inference.py
