AC_INIT([perfunwind], [0.1.0])
AC_CONFIG_SRCDIR([include/perfunwind.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax dist-xz no-dist-gzip -Wall])
AM_SILENT_RULES([yes])

dnl Autoconf 2.71 would add -std=gnu11 to CC, since its probe for C11 is not valid C23.
ac_cv_prog_cc_c11=
AC_PROG_CC
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __clang__ ? __clang_major__ < 22 : __GNUC__ < 16
#error
#endif
]])], [], [AC_MSG_ERROR([$CC is too old: perfunwind is C23, and needs GCC 16 or clang 22.
  Name another with CC, as in CC=clang-22 (Debian: clang-22, Fedora: clang).])])
dnl The default flags, cru, make ar warn.
AC_SUBST([ARFLAGS], [${AR_FLAGS:=cr}])
AM_PROG_AR
AC_CHECK_TOOL([OBJCOPY], [objcopy])
LT_INIT
AM_CONDITIONAL([SHARED], [test "$enable_shared" = yes])
AM_CONDITIONAL([STATIC], [test "$enable_static" = yes])
AM_CONDITIONAL([NATIVE], [test "$cross_compiling" = no])

dnl PU_MISSING(WHAT, DEBIAN, FEDORA): notes what to install, so that one run names all of it.
AC_DEFUN([PU_MISSING], [
	missing="$missing $1"
	debian_packages="$debian_packages $2"
	fedora_packages="$fedora_packages $3"])

dnl PU_MODULE(GROUP, MODULE, DEBIAN, FEDORA): adds a pkg-config module to GROUP_MODULES.
AC_DEFUN([PU_MODULE], [
	AC_MSG_CHECKING([for $2])
	PKG_CHECK_EXISTS([$2], [found=yes], [found=no; PU_MISSING([$2], [$3], [$4])])
	AC_MSG_RESULT([$found])
	$1_MODULES="${$1_MODULES:+$$1_MODULES }$2"])

m4_ifndef([PKG_PROG_PKG_CONFIG],
	  [m4_fatal([pkg-config is missing (Debian: pkgconf, Fedora: pkgconf-pkg-config)])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"],
      [AC_MSG_ERROR([pkg-config is missing (Debian: pkgconf, Fedora: pkgconf-pkg-config)])])

PU_MODULE([LIBRARY], [libdw], [libdw-dev], [elfutils-devel])
PU_MODULE([LIBRARY], [libelf], [libelf-dev], [elfutils-libelf-devel])
PU_MODULE([LIBRARY], [libzstd], [libzstd-dev], [libzstd-devel])
PU_MODULE([LIBRARY], [zlib], [zlib1g-dev], [zlib-devel])
PU_MODULE([LIBRARY], [liblzma], [liblzma-dev], [xz-devel])
PU_MODULE([LIBRARY], [libdeflate], [libdeflate-dev], [libdeflate-devel])
PU_MODULE([LIBRARY], [capstone], [libcapstone-dev], [capstone-devel])
PU_MODULE([LIBRARY], [libxxhash], [libxxhash-dev], [xxhash-devel])
PU_MODULE([LIBRARY], [libtraceevent], [libtraceevent-dev], [libtraceevent-devel])
AC_SUBST([LIBRARY_MODULES])
AC_CHECK_LIB([iberty], [rust_demangle_callback], [:],
	     [PU_MISSING([libiberty], [libiberty-dev], [binutils-devel])])

PU_MODULE([PROGRAM], [libprotobuf-c], [libprotobuf-c-dev], [protobuf-c-devel])
PU_MODULE([PROGRAM], [yajl], [libyajl-dev], [yajl-devel])
AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"],
      [PU_MISSING([protoc-c], [protobuf-c-compiler], [protobuf-c-compiler])])

AS_IF([test -n "$missing"], [AC_MSG_ERROR([not found:$missing
  Debian: apt-get install$debian_packages
  Fedora: dnf install$fedora_packages])])
PKG_CHECK_MODULES([LIBRARY], [$LIBRARY_MODULES])
PKG_CHECK_MODULES([PROGRAM], [$PROGRAM_MODULES])

PKG_CHECK_MODULES([LIBUNWIND], [libunwind-generic], [crosscheck=yes], [AC_MSG_WARN(
	[perfunwind-crosscheck needs libunwind (Debian: libunwind-dev, Fedora: libunwind-devel)])])
AM_CONDITIONAL([CROSSCHECK], [test "$crosscheck" = yes])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN(
	[make check needs cmocka (Debian: libcmocka-dev, Fedora: libcmocka-devel)])])
AC_CHECK_PROGS([PYTEST], [pytest-3 pytest])
AS_IF([test -z "$PYTEST"],
      [AC_MSG_WARN([make check needs pytest (Debian and Fedora: python3-pytest)])])

PKG_INSTALLDIR
AC_CONFIG_FILES([Makefile perfunwind.pc])
AC_OUTPUT
