/* The compiler extensions that we use, and a few words that C lacks. */
#pragma once

#include <stdckdint.h>
#include <stddef.h>

#define PU_PRINTF(format_index, first_index) \
	__attribute__((format(printf, format_index, first_index)))
#define PU_ALWAYS_INLINE inline __attribute__((always_inline))
#define PU_NOINLINE __attribute__((noinline))
#define PU_PACKED __attribute__((packed))
#define PU_CLEANUP(function) __attribute__((cleanup(function)))

#define pu_likely(condition) __builtin_expect(!!(condition), 1)
#define pu_unlikely(condition) __builtin_expect(!!(condition), 0)
#define pu_prefetch(address) __builtin_prefetch(address)
#define pu_popcount(bits) ((unsigned)__builtin_popcountll(bits))
#define pu_lowest_bit(bits) ((unsigned)__builtin_ctzll(bits))

#define PU_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

#define PU_BIT(n) (1ULL << (n))
#define PU_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PU_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PU_MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, as qsort wants. */
#define PU_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PU_CONTAINER(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

/* For an object that cannot be declared _Atomic. */
#define pu_atomic_load(object) __atomic_load_n(object, __ATOMIC_ACQUIRE)
#define pu_atomic_replace(object, expected, value) \
	__atomic_compare_exchange_n(object, expected, value, false, __ATOMIC_ACQ_REL, \
				    __ATOMIC_ACQUIRE)
