# COVEY_SERVING
#
# Sets SERVING_CFLAGS, SERVING_LIBS and HAVE_SERVING, for `covey serve` and `predict --server`. Unless
# it is asked for, it is left out where a library is missing.
AC_DEFUN([COVEY_SERVING], [
  AC_REQUIRE([_COVEY_SEARCH_FUNCTIONS])
  AC_ARG_ENABLE([serving], [AS_HELP_STRING([--enable-serving], [insist on the server and its client])])
  AC_ARG_VAR([SERVING_CFLAGS], [compiler flags for the libraries of serving, used with SERVING_LIBS])
  AC_ARG_VAR([SERVING_LIBS], [linker flags for libnghttp2, libevent, OpenSSL, libcurl and http-parser])
  AC_MSG_CHECKING([for the libraries of serving])
  covey_found=no
  AS_IF([test "$enable_serving" != no], [
    AS_IF([test -z "$SERVING_LIBS"], [
      covey_modules="libnghttp2 libevent libevent_openssl openssl libcurl"
      SERVING_CFLAGS=`$PKG_CONFIG --cflags $covey_modules 2>&AS_MESSAGE_LOG_FD`
      SERVING_LIBS="`$PKG_CONFIG --libs $covey_modules 2>&AS_MESSAGE_LOG_FD` -lhttp_parser"])
    COVEY_LINK_IFELSE([$SERVING_CFLAGS], [$SERVING_LIBS],
      [AC_LANG_PROGRAM([[#include <curl/curl.h>
                         #include <event2/bufferevent_ssl.h>
                         #include <http_parser.h>
                         #include <nghttp2/nghttp2.h>
                         #include <openssl/ssl.h>]],
        [[return curl_multi_wakeup(0) + !bufferevent_openssl_get_ssl(0) + !http_status_str(0) +
                 !nghttp2_version(0) + !TLS_server_method();]])], [covey_found=yes])])
  AC_MSG_RESULT([$covey_found])
  AS_IF([test $covey_found = yes], [AC_DEFINE([HAVE_SERVING], [1], [Define to serve and to offload.])],
    [SERVING_CFLAGS= SERVING_LIBS=])
  AS_IF([test $covey_found = no && test "$enable_serving" = yes],
    [AC_MSG_ERROR([serving needs libnghttp2, libevent, OpenSSL, libcurl 7.68 and http-parser (config.log has the details).
On Debian or Ubuntu: apt-get install libnghttp2-dev libevent-dev libssl-dev libcurl4-openssl-dev libhttp-parser-dev])])
  AM_CONDITIONAL([HAVE_SERVING], [test $covey_found = yes])
])
