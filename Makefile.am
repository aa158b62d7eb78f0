ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(top_srcdir)/include -I$(top_srcdir)/src \
	-I$(top_builddir)/src -I$(top_srcdir)/tests $(LIBRARY_CFLAGS) $(PROGRAM_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu23 -pthread -fvisibility=hidden -Wall -Wextra -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2
AM_LDFLAGS = -Wl,--as-needed

# The whole library with its internal symbols, for our own programs and tests.
noinst_LTLIBRARIES = libinternal.la
libinternal_la_SOURCES =
libinternal_la_LIBADD = $(LIBRARY_LIBS) -liberty

include_HEADERS = include/perfunwind.h
pkgconfig_DATA = perfunwind.pc

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/perfunwind

if SHARED
# One compilation, position-independent, serves both libraries.
AM_LIBTOOLFLAGS = --tag=disable-static
lib_LTLIBRARIES = libperfunwind.la
libperfunwind_la_SOURCES =
libperfunwind_la_LIBADD = libinternal.la
# The version is current:revision:age, by libtool's rules. It does not follow the release number.
libperfunwind_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/src/libperfunwind.map
EXTRA_libperfunwind_la_DEPENDENCIES = src/libperfunwind.map
endif

if STATIC
lib_LIBRARIES = libperfunwind.a
libperfunwind_a_SOURCES =
libperfunwind_a_LIBADD = libperfunwind.o
endif

# An archive has no version script, and libiberty's xmalloc() would clash with many a program's.
# So the archive holds one object, already linked with libiberty, in which only the API is global.
libperfunwind.o: libinternal.la
	$(AM_V_GEN)$(CC) $(CFLAGS) $(LDFLAGS) -fno-sanitize=all -nostdlib -r -o $@ \
		-Wl,--force-group-allocation,--no-gc-sections \
		-Wl,--whole-archive .libs/libinternal.a -Wl,--no-whole-archive -liberty
	$(AM_V_at)$(OBJCOPY) --localize-hidden --wildcard --keep-global-symbol='pu_*' $@

bin_PROGRAMS =
perfunwind_SOURCES =
nodist_perfunwind_SOURCES =
perfunwind_LDADD = libinternal.la $(PROGRAM_LIBS)

check_PROGRAMS =
TESTS =
BUILT_SOURCES =
CLEANFILES = libperfunwind.o
EXTRA_DIST = autogen.sh LICENSE debian docs examples testdata \
	ruff.toml .clang-format .clang-tidy src/libperfunwind.map tests/support.py tests/unit.h

# What a unit test links. The programs above have lists of their own.
LDADD = libinternal.la $(CMOCKA_LIBS)
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(PYTEST)
AM_PY_LOG_FLAGS = -q -rs -p no:cacheprovider
AM_TESTS_ENVIRONMENT = export PERFUNWIND_BUILD='$(abs_top_builddir)' \
	PYTHONPATH='$(abs_top_srcdir)/tests' PYTHONDONTWRITEBYTECODE=1 \
	PERFUNWIND_CC='$(CC) $(CFLAGS) $(LDFLAGS)';

.DELETE_ON_ERROR:

include src/base/local.am
include src/arch/local.am
include src/perfdata/local.am
include src/capture/local.am
include src/binary/local.am
include src/process/local.am
include src/table/local.am
include src/exidx/local.am
include src/guess/local.am
include src/unwind/local.am
include src/symbol/local.am
include src/pipeline/local.am
include src/output/local.am
include src/diagnose/local.am
include src/recorder/local.am
include src/cli/local.am
include tools/local.am
include man/local.am
include tests/base/local.am
include tests/arch/local.am
include tests/perfdata/local.am
include tests/binary/local.am
include tests/unwind/local.am
include tests/awkward/local.am
include tests/symbol/local.am
include tests/pipeline/local.am
include tests/output/local.am
include tests/record/local.am
include tests/library/local.am
include tests/fuzz/local.am
