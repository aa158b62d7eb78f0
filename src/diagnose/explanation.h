/* A finished diagnosis, for people or for programs. */
#pragma once

#include "diagnose/diagnosis.h"
#include "output/sink.h"

void write_explanation(struct sink *sink, const struct diagnosis *diagnosis,
		       const struct pu_session *session);
void write_explanation_json(struct sink *sink, const struct diagnosis *diagnosis,
			    const struct pu_session *session);
