libinternal_la_SOURCES += \
	src/telemetry/live/alarms.c \
	src/telemetry/live/alarms.h \
	src/telemetry/live/publisher.c \
	src/telemetry/live/publisher.h \
	src/telemetry/live/recent.c \
	src/telemetry/live/recent.h \
	src/telemetry/live/watch.c \
	src/telemetry/live/watch.h

prometheusdir = $(pkgdatadir)/prometheus
dist_prometheus_DATA = jobs/prometheus/alerts.yml

unit_tests += tests/unit/test_watch
system_tests += tests/system/monitoring.sh
EXTRA_DIST += tests/support/alerts-test.yml
