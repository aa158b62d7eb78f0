AC_INIT([perfunwind], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax dist-xz no-dist-gzip -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([LIBRARY], [libdw libelf libzstd zlib capstone libxxhash libtraceevent])
PKG_CHECK_MODULES([PROGRAM], [libprotobuf-c yajl])
PKG_CHECK_MODULES([CMOCKA], [cmocka])
PKG_CHECK_MODULES([LIBUNWIND], [libunwind-generic])
AC_CHECK_PROGS([PYTEST], [pytest-3 pytest])
AC_CHECK_PROGS([PROTOC_C], [protoc-c])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
