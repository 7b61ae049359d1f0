libinternal_la_SOURCES += \
	src/telemetry/page/digest.c \
	src/telemetry/page/digest.h \
	src/telemetry/page/frame.c \
	src/telemetry/page/frame.h \
	src/telemetry/page/heat_rows.c \
	src/telemetry/page/heat_rows.h \
	src/telemetry/page/overview.c \
	src/telemetry/page/overview.h \
	src/telemetry/page/packing.c \
	src/telemetry/page/packing.h \
	src/telemetry/page/page.c \
	src/telemetry/page/page.h \
	src/telemetry/page/rank_table.c \
	src/telemetry/page/rank_table.h \
	src/telemetry/page/rows.c \
	src/telemetry/page/rows.h \
	src/telemetry/page/task_times.c \
	src/telemetry/page/task_times.h \
	src/telemetry/page/timeline.c \
	src/telemetry/page/timeline.h \
	src/telemetry/page/totals.c \
	src/telemetry/page/totals.h

# In the order in which they are joined.
page_files = \
	$(srcdir)/src/telemetry/page/web/head.html \
	$(srcdir)/src/telemetry/page/web/page.html \
	$(srcdir)/src/telemetry/page/web/page.css \
	$(srcdir)/src/telemetry/page/web/unpack.js \
	$(srcdir)/src/telemetry/page/web/format.js \
	$(srcdir)/src/telemetry/page/web/dom.js \
	$(srcdir)/src/telemetry/page/web/places.js \
	$(srcdir)/src/telemetry/page/web/rows.js \
	$(srcdir)/src/telemetry/page/web/view.js \
	$(srcdir)/src/telemetry/page/web/details.js \
	$(srcdir)/src/telemetry/page/web/chart.js \
	$(srcdir)/src/telemetry/page/web/task_names.js \
	$(srcdir)/src/telemetry/page/web/findings.js \
	$(srcdir)/src/telemetry/page/web/timeline_marks.js \
	$(srcdir)/src/telemetry/page/web/timeline.js \
	$(srcdir)/src/telemetry/page/web/search.js \
	$(srcdir)/src/telemetry/page/web/drill.js \
	$(srcdir)/src/telemetry/page/web/heat.js \
	$(srcdir)/src/telemetry/page/web/tasks.js \
	$(srcdir)/src/telemetry/page/web/counters.js \
	$(srcdir)/src/telemetry/page/web/members.js \
	$(srcdir)/src/telemetry/page/web/compare.js \
	$(srcdir)/src/telemetry/page/web/main.js

generated/page_frame.c: $(srcdir)/src/telemetry/page/embed $(page_files)
	$(AM_V_GEN)$(MKDIR_P) generated && \
	$(SHELL) $(srcdir)/src/telemetry/page/embed page_frame $(page_files) >$@.partial && \
	mv $@.partial $@

nodist_libinternal_la_SOURCES += generated/page_frame.c
EXTRA_DIST += src/telemetry/page/embed $(page_files)
EXTRA_DIST += \
	src/telemetry/page/web/.eslintrc.json \
	src/telemetry/page/web/data.d.ts \
	src/telemetry/page/web/tsconfig.json

unit_tests += tests/unit/test_task_times
system_tests += tests/system/page.sh
EXTRA_DIST += tests/support/browser.py tests/system/page.py
