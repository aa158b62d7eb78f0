/* What a user can do about each finding. The text is static unless said otherwise. */
#pragma once

#include "diagnose/diagnosis.h"

const char *remedy_for(const struct finding *finding);

/* Why the finding's file cannot be used, or NULL. It lasts as long as the session. */
const char *problem_with_file(const struct finding *finding);

/* Adds a line for each thing about the recording as a whole that makes stacks worse. */
void add_recording_notes(struct text *notes, const struct diagnosis *diagnosis,
			 const struct pu_session *session);
