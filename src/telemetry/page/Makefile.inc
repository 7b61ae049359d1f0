libinternal_la_SOURCES += \
	src/telemetry/page/frame.h \
	src/telemetry/page/overview.c \
	src/telemetry/page/overview.h \
	src/telemetry/page/page.c \
	src/telemetry/page/page.h

# In the order in which they are joined.
page_files = \
	$(srcdir)/src/telemetry/page/web/page.html \
	$(srcdir)/src/telemetry/page/web/page.css \
	$(srcdir)/src/telemetry/page/web/main.js

generated/page_frame.c: $(srcdir)/src/telemetry/page/embed $(page_files)
	$(AM_V_GEN)$(MKDIR_P) generated && \
	$(SHELL) $(srcdir)/src/telemetry/page/embed $(page_files) >$@.partial && mv $@.partial $@

nodist_libinternal_la_SOURCES += generated/page_frame.c
EXTRA_DIST += src/telemetry/page/embed $(page_files)
