/* The functions of a Go program, from the table that its runtime needs and so `strip` keeps. */
#pragma once

#include "binary/elf.h"
#include "binary/symbol_list.h"

/* Adds nothing unless the file has Go 1.18's table or a later one. False if memory has run out. */
[[nodiscard]] bool pu_go_list_functions(struct pu_elf *elf, struct pu_symbol_list *list);
