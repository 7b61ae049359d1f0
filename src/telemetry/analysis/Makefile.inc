libinternal_la_SOURCES += \
	src/telemetry/analysis/analysis.h
