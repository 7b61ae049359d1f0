# What a user's shell needs beside the command: a man page, completion and a modulefile.

completiondir = $(datadir)/bash-completion/completions
modulefiledir = $(datadir)/modulefiles/covey

dist_completion_DATA = src/cli/shell/covey.bash
nodist_modulefile_DATA = generated/$(VERSION)
if CAN_RUN_PROGRAMS
nodist_man1_MANS = generated/covey.1
endif

fill_in = $(SED) -e 's|@VERSION[@]|$(VERSION)|g' -e 's|@MPIEXEC[@]|$(MPIEXEC)|g' \
	-e 's|@prefix[@]|$(prefix)|g' -e 's|@bindir[@]|$(bindir)|g' -e 's|@libdir[@]|$(libdir)|g' \
	-e 's|@datadir[@]|$(datadir)|g' -e 's|@mandir[@]|$(mandir)|g' -e 's|@docdir[@]|$(docdir)|g'

generated/$(VERSION): $(srcdir)/src/cli/shell/modulefile.in Makefile
	$(AM_V_GEN)$(MKDIR_P) generated && \
	$(fill_in) $(srcdir)/src/cli/shell/modulefile.in >$@.partial && mv $@.partial $@

generated/covey.1: $(srcdir)/src/cli/shell/covey.1.in $(srcdir)/src/cli/shell/manual.awk \
		covey$(EXEEXT) Makefile
	$(AM_V_GEN)$(MKDIR_P) generated && \
	$(fill_in) $(srcdir)/src/cli/shell/covey.1.in | \
	$(AWK) -v covey=./covey$(EXEEXT) -f $(srcdir)/src/cli/shell/manual.awk >$@.partial && \
	mv $@.partial $@

CLEANFILES += generated/$(VERSION) generated/covey.1
EXTRA_DIST += src/cli/shell/covey.1.in src/cli/shell/manual.awk src/cli/shell/modulefile.in
system_tests += tests/system/help.sh
