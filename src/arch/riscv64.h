/* What riscv64's table and decoder share. Columns 1 to 31 are x1 to x31. */
#pragma once

#include "arch/arch.h"

/* DWARF has no column for the PC. As in the kernel, it takes that of x0, which is always zero. */
enum { PC, RA, SP, GP, TP, T0, T1, S0 = 8, S1, A0, S2 = 18, S11 = 27, T3 };

extern const struct pu_decoder_ops pu_decoder_riscv64;
