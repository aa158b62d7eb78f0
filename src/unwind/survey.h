/* Decides how to leave a site: by which of the tables, by reading its code, or not at all. */
#pragma once

#include "unwind/site.h"

/* Fills in a new site's step and function. `table` is NULL if its code can have none. */
void pu_survey_site(struct pu_surveyor *surveyor, struct pu_site *site, struct pu_table *table);

/* The row behind a site's step. */
bool pu_survey_row(struct pu_surveyor *surveyor, const struct pu_site *site, struct pu_table *table,
		   struct pu_row *row);

/* Why a walk ends at a site that has no table and no evidence of a caller. */
static inline enum pu_stop pu_why_no_evidence(const struct pu_site *site)
{
	return site->place.location.module->kind == PU_MODULE_JIT ? PU_STOP_JIT : PU_STOP_NO_TABLE;
}
