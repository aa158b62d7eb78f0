#include "unwind/survey.h"

#include "exidx/exidx.h"
#include "unwind/loose_cfi.h"

struct survey {
	struct pu_guesser *guesser;
	const struct pu_site *site;
	struct pu_stance stance;
	struct pu_table *table;
	bool wants_row; /* Use no compact rows, and leave the whole one in `row`. */
	struct pu_row *row;
	struct pu_function function; /* Its `cfi` is NULL unless an FDE covers the site. */
};

static struct pu_step step_of_row(const struct survey *survey, enum pu_method method)
{
	if (survey->wants_row && !pu_row_is_root(survey->row))
		return pu_step_full(survey->row, method);
	return pu_step_compile(survey->row, survey->stance.arch, method);
}

static bool step_by_cfi(struct survey *survey, struct pu_step *step)
{
	uint64_t vaddr = survey->stance.place->location.elf_vaddr;
	const struct pu_arch *arch = survey->stance.arch;
	struct pu_function function;
	enum pu_method method;

	if (!survey->table)
		return false;
	if (!survey->wants_row) {
		if (!pu_table_find(survey->table, vaddr, &function, step))
			return false;
		*step = pu_step_at(*step, arch, vaddr + survey->stance.is_call);
	} else {
		if (!pu_table_find_function(survey->table, vaddr, &function))
			return false;
		*step = pu_function_row(&function, arch, vaddr, survey->row) ?
				step_of_row(survey, PU_METHOD_CFI) :
				pu_step_stop(PU_STOP_BAD_TABLE);
	}
	if (pu_correct_loose_cfi(survey->guesser, &survey->stance, survey->table, survey->row,
				 &method))
		*step = step_of_row(survey, method);
	survey->function = function;
	return true;
}

static bool find_exidx_row(const void *table, uint64_t vaddr, struct pu_row *row)
{
	const struct pu_place *place = table;

	return place->has_elf_vaddr && pu_exidx_row(pu_binary_elf(place->binary), vaddr, row);
}

/* EXIDX holds only at calls. Taken as it stands elsewhere, it is no better than a guess. */
static struct pu_step step_without_cfi(const struct survey *survey)
{
	const struct pu_stance *stance = &survey->stance;
	const struct pu_call_rows exidx = { find_exidx_row, stance->place };
	struct pu_row entry;
	bool has_entry = find_exidx_row(stance->place, stance->place->location.elf_vaddr, &entry);
	enum pu_method method;
	struct pu_step step;

	if (!has_entry || !stance->is_call) {
		if (has_entry &&
		    pu_guess_row_between_calls(survey->guesser, stance, &exidx, survey->row))
			return step_of_row(survey, PU_METHOD_INSTRUCTIONS);
		if (pu_guess_row(survey->guesser, stance, survey->row, &method))
			return step_of_row(survey, method);
	}
	if (!has_entry)
		return pu_step_stop(pu_why_no_evidence(survey->site));
	*survey->row = entry;
	step = step_of_row(survey, PU_METHOD_EXIDX);
	if (!stance->is_call)
		step.flags |= PU_STEP_GUESSED;
	return step;
}

static enum pu_stop why_unreadable(const struct pu_place *place)
{
	if (place->location.module->kind == PU_MODULE_KERNEL)
		return PU_STOP_UNMAPPED;
	switch (pu_binary_state(place->binary)) {
	case PU_BINARY_MISSING:
		return PU_STOP_FILE_MISSING;
	case PU_BINARY_CHANGED:
		return PU_STOP_FILE_CHANGED;
	case PU_BINARY_DAMAGED:
		return PU_STOP_BAD_TABLE;
	default: /* The file has no code at this offset, or is for another machine. */
		return place->has_elf_vaddr ? PU_STOP_UNKNOWN_ARCH : PU_STOP_UNMAPPED;
	}
}

/*
 * No table, right or wrong, gives a trampoline an ordinary frame. Knowing that spares nearly every
 * site a look at its code, whose pages would otherwise be much of what a large binary costs.
 */
static bool resumes_in_frame(const struct survey *survey)
{
	const struct pu_stance *stance = &survey->stance;
	struct pu_function function;
	struct pu_step step;

	return survey->table && !survey->wants_row &&
	       pu_table_find(survey->table, stance->place->location.elf_vaddr + stance->is_call,
			     &function, &step) &&
	       step.kind == PU_STEP_PLAIN && !(step.flags & PU_STEP_SIGNAL) &&
	       step.cfa_offset > stance->arch->word_size;
}

static struct pu_step choose_step(struct survey *survey)
{
	const struct pu_stance *stance = &survey->stance;
	struct pu_step step;
	enum pu_stop why;
	bool has_cfi, is_in_frame = resumes_in_frame(survey);

	/* Before the tables, since those of some trampolines do not tell the truth. */
	if (!is_in_frame && pu_guess_signal_row(stance, survey->row))
		return step_of_row(survey, PU_METHOD_SIGNAL);
	if (!survey->table && stance->place->location.module->kind != PU_MODULE_JIT)
		return pu_step_stop(why_unreadable(stance->place));
	has_cfi = step_by_cfi(survey, &step);
	if (!(has_cfi && is_in_frame) && pu_guess_is_root(survey->guesser, stance, has_cfi))
		return pu_step_stop(PU_STOP_WHOLE);
	if (pu_guess_ends_go_stack(survey->guesser, stance, &why))
		return pu_step_stop(why);
	return has_cfi ? step : step_without_cfi(survey);
}

/* A signal handler and makecontext's function return to a trampoline's first instruction. */
static bool is_trampoline(const struct pu_site *site, struct pu_table *table)
{
	uint64_t return_vaddr = site->place.location.elf_vaddr + 1;
	struct pu_function next;

	if (site->step.flags & PU_STEP_SIGNAL)
		return true;
	return site->step.kind == PU_STEP_STOP && site->step.operand == PU_STOP_WHOLE && table &&
	       pu_table_find_function(table, return_vaddr, &next) && next.start == return_vaddr;
}

static void find_function(struct pu_location *location, struct pu_table *table)
{
	struct pu_function function;

	if (table && pu_table_find_function(table, location->elf_vaddr, &function))
		location->function_vaddr = function.start;
}

void pu_survey_site(struct pu_surveyor *surveyor, struct pu_site *site, struct pu_table *table)
{
	struct pu_location *location = &site->place.location;
	struct pu_row row;
	struct survey survey = {
		.guesser = surveyor->guesser,
		.site = site,
		.stance = { &site->place, site->arch, site->is_call },
		.table = table,
		.wants_row = surveyor->context->options.flags & PU_FULL_CFI_ONLY,
		.row = &row,
	};

	site->step = site->arch ? choose_step(&survey) : pu_step_stop(PU_STOP_RECORDED);
	if (site->is_call && is_trampoline(site, table)) {
		site->step.flags |= PU_STEP_TRAMPOLINE;
		location->file_offset++;
		location->function_vaddr = ++location->elf_vaddr;
		survey.function.cfi = nullptr;
	}
	if (survey.function.cfi)
		location->function_vaddr = survey.function.start;
	else
		find_function(location, table);
}

bool pu_survey_row(struct pu_surveyor *surveyor, const struct pu_site *site, struct pu_table *table,
		   struct pu_row *row)
{
	struct pu_place place = { .location = { .module = site->place.location.module },
				  .binary = site->place.binary,
				  .jit_code = site->place.jit_code,
				  .has_elf_vaddr = site->place.has_elf_vaddr };
	struct survey survey = {
		.guesser = surveyor->guesser,
		.site = site,
		.stance = { &place, site->arch, site->is_call },
		.table = table,
		.wants_row = true,
		.row = row,
	};

	/* The place as it was when first surveyed. */
	place.location.file_offset = site->place.location.file_offset - pu_site_shift(site);
	place.location.elf_vaddr = site->place.location.elf_vaddr - pu_site_shift(site);
	place.location.function_vaddr =
		place.jit_code ? place.jit_code->start : place.location.elf_vaddr;
	return choose_step(&survey).kind != PU_STEP_STOP;
}
