#include "cli/view.h"

#include "base/error.h"

bool parse_weight(const struct argp_state *state, const char *text)
{
	return parse_choice(state, "--weight", text, "period", "samples");
}

void check_weight(const struct argp_state *state, const struct input_options *options,
		  bool counts_samples)
{
	if (counts_samples && options->filter.wall)
		argp_error(state, "--wall adds up time, not samples: a wait of any length is one");
}

enum pu_status view_read(struct view *view, struct input *input, struct pu_error *error)
{
	static const struct pu_event no_event = { .name = "none" };
	const struct pu_sample *sample;
	enum pu_status status;

	view->title = strcmp(input->path, "-") == 0 ? "standard input" : basename(input->path);
	view->recording = filter_recording(input->filter);
	if (input->options->lines)
		view->profile.flags |= PROFILE_LINES;
	while ((status = input_next(input, &sample, error)) == PU_OK) {
		if (!profile_add(&view->profile, sample))
			return pu_fail_nomem(error);
		if (!view->event || sample->time < view->start_time)
			view->start_time = sample->time;
		view->end_time = PU_MAX(view->end_time, sample->time);
		if (!view->event || sample->event->index < view->event->index)
			view->event = sample->event;
	}
	if (!view->event)
		view->event = view->recording->event_count ? view->recording->events[0] : &no_event;
	return status == PU_ERR_NOMEM || profile_finish(&view->profile) ? status :
									  pu_fail_nomem(error);
}

bool input_is_usable(const struct input *input, enum pu_status status)
{
	return status == PU_END || (status == PU_ERR_MALFORMED && input->seen);
}
