#include "guess/guess.h"

#include <stdlib.h>

struct pu_guesser {
	struct pu_context *context;
};

struct pu_guesser *pu_guesser_new(struct pu_context *context)
{
	struct pu_guesser *guesser = calloc(1, sizeof(*guesser));

	if (guesser)
		guesser->context = context;
	return guesser;
}

void pu_guesser_free(struct pu_guesser *guesser)
{
	free(guesser);
}

bool pu_guess_is_root(struct pu_guesser *guesser, const struct pu_stance *stance, bool has_table)
{
	(void)guesser, (void)stance, (void)has_table;
	return false;
}

bool pu_guess_row(struct pu_guesser *guesser, const struct pu_stance *stance, struct pu_row *row,
		  enum pu_method *method)
{
	(void)guesser, (void)stance, (void)row, (void)method;
	return false;
}

bool pu_guess_confirms(struct pu_guesser *guesser, const struct pu_stance *callee,
		       const struct pu_stance *caller)
{
	(void)guesser, (void)callee, (void)caller;
	return false;
}

bool pu_guess_signal_row(const struct pu_stance *stance, struct pu_row *row)
{
	(void)stance, (void)row;
	return false;
}
