/* DWARF that is kept in other files: by dwz, and in the .dwo and .dwp files of split DWARF. */
#pragma once

#include "symbol/unit.h"

/* dwz's file. Its sections are empty if there is none. The first call looks for it. */
struct pu_dwarf_file *pu_dwarf_supplement(struct pu_dwarf *dwarf);

/* If the unit is a skeleton, points its `entries` at the split unit that was built with it. */
void pu_unit_open_split(struct pu_unit *unit);
