# COVEY_PROCESSOR
#
# Checks that the target is one that Covey runs on, and defines HAVE_TARGET_CLONES.
AC_DEFUN([COVEY_PROCESSOR], [
  AC_REQUIRE([AC_CANONICAL_HOST])
  AS_CASE([$host_cpu], [x86_64|aarch64*], [],
    [AC_MSG_ERROR([Covey runs on x86-64 and 64-bit Arm, not on $host_cpu.])])
  AC_C_BIGENDIAN([AC_MSG_ERROR([Covey's files need a little-endian machine.])], [:])

  AC_CACHE_CHECK([whether functions can be cloned for AVX2], [covey_cv_target_clones],
    [AC_LINK_IFELSE([AC_LANG_PROGRAM(
        [[__attribute__((target_clones("avx2", "default"))) static int twice(int x) { return 2 * x; }]],
        [[return twice(0);]])],
      [covey_cv_target_clones=yes], [covey_cv_target_clones=no])])
  AS_IF([test $covey_cv_target_clones = yes],
    [AC_DEFINE([HAVE_TARGET_CLONES], [1], [Define if the loader can pick a function's AVX2 clone.])])
])
