# COVEY_PAPI
#
# Sets PAPI_CFLAGS and PAPI_LIBS and defines HAVE_PAPI, unless --without-papi is given.
AC_DEFUN([COVEY_PAPI], [
  COVEY_LIBRARY_OPTION([PAPI], [papi], [PAPI])
  AS_IF([test "$with_papi" = no], [PAPI_CFLAGS= PAPI_LIBS=], [
    COVEY_FIND_LIBRARY([PAPI], [papi], [PAPI], [papi],
      [COVEY_CALL([papi.h], [PAPI_add_named_event])], [libpapi-dev], [
To build without performance counters, pass --without-papi.])
    AC_DEFINE([HAVE_PAPI], [1], [Define to read performance counters with PAPI.])
  ])
])
