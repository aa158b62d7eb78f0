/* What aarch64's table and decoder share. Columns 0 to 30 are x0 to x30. */
#pragma once

#include "arch/arch.h"

enum {
	IP0 = 16,
	IP1,
	FP = 29,
	LR,
	SP,
	PC,
	VG = 46 /* The length of an SVE vector, in units of 64 bits. */
};

extern const struct pu_decoder_ops pu_decoder_aarch64;
