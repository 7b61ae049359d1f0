libinternal_la_SOURCES += \
	src/report/report.c \
	src/report/report_json.c \
	src/report/report_json.h \
	src/report/report_outputs.c \
	src/report/report_outputs.h
