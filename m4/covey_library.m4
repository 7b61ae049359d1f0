# COVEY_LIBRARY_OPTION(VARIABLE, option, Title)
#
# Declares --with-option=PREFIX, and VARIABLE_CFLAGS and VARIABLE_LIBS, which overrule any search.
AC_DEFUN([COVEY_LIBRARY_OPTION], [
  AC_ARG_WITH([$2], [AS_HELP_STRING([--with-$2=PREFIX], [use the $3 installed in PREFIX])])
  AC_ARG_VAR([$1_CFLAGS], [compiler flags for $3, used with $1_LIBS])
  AC_ARG_VAR([$1_LIBS], [linker flags for $3, in place of a search])
])

# _COVEY_SEARCH_FUNCTIONS
#
# The shell functions behind COVEY_FIND_LIBRARY. They leave flags in covey_cflags and covey_libs.
AC_DEFUN([_COVEY_SEARCH_FUNCTIONS], [
AC_REQUIRE([PKG_PROG_PKG_CONFIG])

# covey_search_system NAMES
covey_search_system () {
  for covey_name in $[]1; do
    if test -n "$PKG_CONFIG" && $PKG_CONFIG --exists $covey_name; then
      covey_cflags=`$PKG_CONFIG --cflags $covey_name` covey_libs=`$PKG_CONFIG --libs $covey_name`
      return 0
    fi
  done
  covey_cflags= covey_libs=-l$covey_name
}

# covey_search_prefix NAMES PREFIX
# It reads no .pc file, since a relocated one, as in conda, can name libraries that are not there.
# The prefix /usr is left to pkg-config, which knows the distribution's subfolders.
covey_search_prefix () {
  test "$[]2" != /usr || { covey_search_system "$[]1"; return; }
  for covey_name in $[]1; do
    for covey_folder in "$[]2/lib" "$[]2/lib64"; do
      covey_cflags="-I$[]2/include"
      covey_libs="-L$covey_folder -l$covey_name -Wl,-rpath,$covey_folder"
      test -f "$covey_folder/lib$covey_name.so" && return
      test -f "$covey_folder/lib$covey_name.a" && return
    done
  done
  return 1
}
])

# COVEY_LIBRARY_SEARCH
#
# Defines those functions outside any condition.
AC_DEFUN([COVEY_LIBRARY_SEARCH], [AC_REQUIRE([_COVEY_SEARCH_FUNCTIONS])])

# COVEY_LINK_IFELSE(CFLAGS, LIBS, PROGRAM, IF-LINKED, IF-NOT)
AC_DEFUN([COVEY_LINK_IFELSE], [
  covey_saved_cppflags=$CPPFLAGS covey_saved_libs=$LIBS
  CPPFLAGS="$1 $CPPFLAGS" LIBS="$2 $LIBS"
  AC_LINK_IFELSE([$3], [$4], [$5])
  CPPFLAGS=$covey_saved_cppflags LIBS=$covey_saved_libs
])

# COVEY_FIND_LIBRARY(VARIABLE, option, Title, NAMES, PROGRAM, DEBIAN-PACKAGE, [FURTHER-ADVICE])
#
# Sets VARIABLE_CFLAGS and VARIABLE_LIBS to flags with which PROGRAM links, or stops. NAMES are
# pkg-config modules or libraries, best first. Given a prefix, it looks nowhere else; otherwise it
# asks pkg-config, then tries the last name on the compiler's own paths.
AC_DEFUN([COVEY_FIND_LIBRARY], [
  AC_REQUIRE([_COVEY_SEARCH_FUNCTIONS])
  AC_MSG_CHECKING([for $3])
  covey_prefix=$with_[]m4_translit([$2], [-], [_]) covey_found=yes
  AS_CASE([$covey_prefix],
    [no], [AC_MSG_ERROR([Covey cannot be built without $3.])],
    [yes], [covey_prefix=])
  AS_IF([test -n "$$1_LIBS"], [covey_cflags=$$1_CFLAGS covey_libs=$$1_LIBS],
    [test -n "$covey_prefix"], [covey_search_prefix "$4" "$covey_prefix" || covey_found=no],
    [covey_search_system "$4"])
  AS_IF([test $covey_found = yes],
    [COVEY_LINK_IFELSE([$covey_cflags $MPI_CFLAGS], [$covey_libs $MPI_LIBS], [$5],
      [], [covey_found=no])])
  AC_MSG_RESULT([$covey_found])
  AS_IF([test $covey_found = no],
    [AC_MSG_ERROR([found no usable $3${covey_prefix:+ in $covey_prefix} (config.log has the details).
Install it (on Debian or Ubuntu: apt-get install $6), or pass --with-$2=PREFIX.$7])])
  $1_CFLAGS=$covey_cflags $1_LIBS=$covey_libs
])

# COVEY_REQUIRE_LIBRARY(VARIABLE, option, Title, NAMES, PROGRAM, DEBIAN-PACKAGE)
AC_DEFUN([COVEY_REQUIRE_LIBRARY], [
  COVEY_LIBRARY_OPTION([$1], [$2], [$3])
  COVEY_FIND_LIBRARY($@)
])

# COVEY_CALL(HEADER, FUNCTION)
#
# A program that links only if HEADER declares FUNCTION and a library defines it.
AC_DEFUN([COVEY_CALL], [AC_LANG_PROGRAM([[#include <$1>]],
  [[void (*volatile function)(void) = (void (*)(void))$2; return !function;]])])
