/* Steps and rows as equations, on standard output. */
#pragma once

#include "table/step.h"

/* Such as "CFA = rsp+16; pc = [CFA-8]; rbp = [CFA-16]". */
void print_step(struct pu_step step, const struct pu_arch *arch);
void print_row(const struct pu_row *row, const struct pu_arch *arch);
