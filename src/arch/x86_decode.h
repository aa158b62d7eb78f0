/* Decoders for x86 in its two widths. */
#pragma once

#include "arch/instruction.h"

extern const struct pu_decoder_ops pu_decoder_x86_64, pu_decoder_i386;
