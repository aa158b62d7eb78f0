#include "digest.h"

void digest_number(uint64_t *digest, uint64_t number)
{
	*digest = *digest * 1000003 + number + 1;
}

static void digest_text(uint64_t *digest, const char *text)
{
	for (; text && *text; text++)
		digest_number(digest, (uint8_t)*text);
}

void digest_name(uint64_t *digest, const struct pu_name *name)
{
	digest_text(digest, name->symbol);
	for (size_t i = 0; i < name->scope_count; i++) {
		digest_text(digest, name->scopes[i].function);
		digest_text(digest, name->scopes[i].file);
		digest_number(digest, name->scopes[i].line);
	}
}

enum pu_status digest_session(uint64_t *digest, struct pu_session *session)
{
	const struct pu_sample *sample;
	enum pu_status status;

	while ((status = pu_session_next(session, &sample, nullptr)) == PU_OK) {
		digest_number(digest, sample->time);
		digest_number(digest, sample->stop);
		digest_text(digest, sample->event->name);
		digest_text(digest, sample->comm);
		digest_text(digest, sample->fields);
		for (uint32_t i = 0; i < sample->frame_count; i++) {
			digest_number(digest, sample->frames[i].address);
			digest_text(digest, sample->frames[i].location->module->path);
			digest_name(digest, sample->frames[i].location->name);
		}
	}
	return status;
}

enum pu_status digest_recording(uint64_t *digest, const char *path,
				const struct pu_options *options)
{
	struct pu_session *session;
	enum pu_status status = pu_session_open(path, options, &session, nullptr);

	if (status != PU_OK)
		return status;
	status = digest_session(digest, session);
	pu_session_close(session);
	return status == PU_END ? PU_OK : status;
}
