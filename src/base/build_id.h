/* A GNU build id, cut to the 20 bytes that perf keeps. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { PU_BUILD_ID_MAX = 20, PU_BUILD_ID_HEX_SIZE = 2 * PU_BUILD_ID_MAX + 1 };

struct pu_build_id {
	uint8_t bytes[PU_BUILD_ID_MAX]; /* Padded with zeros. */
	uint8_t size;			/* 0 if there is none. */
};

struct pu_build_id pu_build_id_from(const void *bytes, size_t size);

/* Sizes are not compared, because old perf pads every id to 20 bytes. */
bool pu_build_id_equal(const struct pu_build_id *a, const struct pu_build_id *b);

void pu_build_id_hex(const struct pu_build_id *id, char hex[PU_BUILD_ID_HEX_SIZE]);
