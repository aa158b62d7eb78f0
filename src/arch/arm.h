/* What arm's table and decoder share. Columns 0 to 15 are r0 to r15. */
#pragma once

#include "arch/arch.h"

enum { THUMB_FP = 7, A32_FP = 11, SP = 13, LR, PC };
