#include "binary/symtab.h"

#include "binary/elf_symbols.h"
#include "binary/go_symbols.h"
#include "binary/plt.h"

struct pu_symtab {
	struct pu_symbol_list functions;
	struct pu_plt *plt;
};

static struct pu_elf_symbols static_symbols(struct pu_elf *elf)
{
	return elf ? pu_elf_static_symbols(elf) : (struct pu_elf_symbols){};
}

static bool list_functions(struct pu_binary *binary, struct pu_elf *elf,
			   struct pu_symbol_list *list)
{
	struct pu_elf_symbols own = static_symbols(elf), dynamic = pu_elf_dynamic_symbols(elf);
	struct pu_elf_symbols debug, mini;

	/* A whole .symtab has the dynamic symbols too, unlike what `strip -K` leaves. */
	if (own.count > dynamic.count)
		return pu_elf_list_functions(&own, list);
	debug = static_symbols(pu_binary_debug_elf(binary));
	if (debug.count > dynamic.count)
		return pu_elf_list_functions(&debug, list);
	mini = static_symbols(pu_binary_mini_debug_elf(binary));
	return pu_elf_list_functions(&own, list) && pu_elf_list_functions(&debug, list) &&
	       pu_elf_list_functions(&mini, list) && pu_elf_list_functions(&dynamic, list) &&
	       pu_go_list_functions(elf, list);
}

struct pu_symtab *pu_symtab_read(struct pu_binary *binary)
{
	struct pu_elf *elf = pu_binary_elf(binary);
	struct pu_symtab *symtab;

	if (!elf)
		return nullptr;
	symtab = calloc(1, sizeof(*symtab));
	if (symtab && list_functions(binary, elf, &symtab->functions) &&
	    pu_symbol_list_finish(&symtab->functions) &&
	    (symtab->plt = pu_plt_new(elf, &symtab->functions)))
		return symtab;
	pu_symtab_free(symtab);
	return pu_out_of_memory(binary->context);
}

void pu_symtab_free(struct pu_symtab *symtab)
{
	if (!symtab)
		return;
	pu_plt_free(symtab->plt);
	pu_symbol_list_free(&symtab->functions);
	free(symtab);
}

bool pu_symtab_find(const struct pu_symtab *symtab, uint64_t vaddr, struct pu_symbol *symbol)
{
	struct pu_listed_symbol found;
	bool is_stub;

	if (!symtab)
		return false;
	/* Stubs come first, as mold gives them symbols of its own making. */
	is_stub = pu_plt_find(symtab->plt, vaddr, &found);
	if (!is_stub && !pu_symbol_list_find(&symtab->functions, vaddr, &found))
		return false;
	*symbol = (struct pu_symbol){
		.vaddr = found.vaddr,
		.size = found.size,
		.name = found.name,
		.is_thumb = found.traits & PU_SYMBOL_THUMB,
		.is_stub = is_stub,
		.is_sizeless = !is_stub && !(found.traits & PU_SYMBOL_SIZED),
	};
	return true;
}
