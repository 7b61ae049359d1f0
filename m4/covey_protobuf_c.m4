# COVEY_PROTOBUF_C
#
# Finds protobuf-c and its compiler. Generated code suits only the library that came with its
# compiler, so tarballs hold none, and a prefix is searched for both.
AC_DEFUN([COVEY_PROTOBUF_C], [
  COVEY_REQUIRE_LIBRARY([PROTOBUF_C], [protobuf-c], [protobuf-c], [libprotobuf-c protobuf-c],
    [COVEY_CALL([protobuf-c/protobuf-c.h], [protobuf_c_message_pack])], [libprotobuf-c-dev])
  AC_ARG_VAR([PROTOC_C], [the compiler of protobuf-c])
  AC_PATH_PROGS([PROTOC_C], [protoc-c protoc], [], [${covey_prefix:+$covey_prefix/bin:}$PATH])
  AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([found no protoc-c.
Install it (on Debian or Ubuntu: apt-get install protobuf-c-compiler), or pass PROTOC_C=PATH.])])
])
