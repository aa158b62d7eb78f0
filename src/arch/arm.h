/* What arm's table and decoder share. Columns 0 to 15 are r0 to r15. */
#pragma once

#include "arch/arch.h"

enum { THUMB_FP = 7, IP = 12, SP, LR, PC };

extern const struct pu_decoder_ops pu_decoder_arm;
