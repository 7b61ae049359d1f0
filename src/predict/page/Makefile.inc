libinternal_la_SOURCES += \
	src/predict/page/model_page.c \
	src/predict/page/model_page.h

# In the order in which they are joined.
model_page_files = \
	$(srcdir)/src/telemetry/page/web/head.html \
	$(srcdir)/src/predict/page/web/page.html \
	$(srcdir)/src/telemetry/page/web/page.css \
	$(srcdir)/src/telemetry/page/web/format.js \
	$(srcdir)/src/telemetry/page/web/dom.js \
	$(srcdir)/src/telemetry/page/web/details.js \
	$(srcdir)/src/telemetry/page/web/chart.js \
	$(srcdir)/src/predict/page/web/plot.js \
	$(srcdir)/src/predict/page/web/classes.js \
	$(srcdir)/src/predict/page/web/residuals.js \
	$(srcdir)/src/predict/page/web/effects.js \
	$(srcdir)/src/predict/page/web/main.js

generated/model_frame.c: $(srcdir)/src/telemetry/page/embed $(model_page_files)
	$(AM_V_GEN)$(MKDIR_P) generated && \
	$(SHELL) $(srcdir)/src/telemetry/page/embed model_frame $(model_page_files) >$@.partial && \
	mv $@.partial $@

nodist_libinternal_la_SOURCES += generated/model_frame.c
EXTRA_DIST += \
	$(model_page_files) \
	src/predict/page/web/.eslintrc.json \
	src/predict/page/web/data.d.ts \
	src/predict/page/web/tsconfig.json \
	tests/system/model_page.py
