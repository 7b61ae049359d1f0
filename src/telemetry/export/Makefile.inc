libinternal_la_SOURCES += \
	src/telemetry/export/chrome.c \
	src/telemetry/export/chrome.h \
	src/telemetry/export/database.c \
	src/telemetry/export/database.h \
	src/telemetry/export/metrics.c \
	src/telemetry/export/metrics.h \
	src/telemetry/export/prometheus.c \
	src/telemetry/export/prometheus.h \
	src/telemetry/export/rank_totals.c \
	src/telemetry/export/rank_totals.h \
	src/telemetry/export/sql.c \
	src/telemetry/export/sql.h \
	src/telemetry/export/text_output.c \
	src/telemetry/export/text_output.h

pkginclude_HEADERS += include/covey/report.h
system_tests += tests/system/report.sh
