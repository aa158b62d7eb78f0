#include "output/perf.h"

#include "base/error.h"
#include "base/pool.h"
#include "output/by_location.h"
#include "perfdata/writer.h"
#include "pipeline/session.h"

struct converter {
	const struct perf_export *request;
	struct pu_writer *writer;
	struct by_location seen;
	struct pu_pool listed_paths;
};

static enum pu_status list_module(struct converter *converter, const struct pu_module *module,
				  struct pu_error *error)
{
	size_t known = converter->listed_paths.entries.count;
	struct pu_listed_build_id listed = { .path = module->path };
	const struct pu_elf *elf;

	/* The id of a vdso or a kernel that the recording does not list is no more than a guess. */
	if (module->kind != PU_MODULE_FILE)
		return PU_OK;
	if (!pu_pool_string(&converter->listed_paths, module->path))
		return pu_fail_nomem(error);
	if (converter->listed_paths.entries.count == known)
		return PU_OK;
	elf = pu_binary_elf(PU_CONTAINER(module, struct pu_binary, module));
	if (!elf)
		return PU_OK;
	listed.id = elf->build_id;
	return pu_writer_add_build_id(converter->writer, &listed, error);
}

/* perf lists only the binaries in which a sample fell, and not those of its callers. */
static enum pu_status list_binaries(struct converter *converter, const struct pu_sample *sample,
				    struct pu_error *error)
{
	enum pu_status status = PU_OK;

	for (size_t i = sample->kernel_frame_count; i < sample->frame_count && !status; i++) {
		const struct pu_location *location = sample->frames[i].location;
		bool *seen = by_location_entry(&converter->seen, location, sizeof(*seen));

		if (!seen)
			return pu_fail_nomem(error);
		if (!*seen)
			status = list_module(converter, location->module, error);
		*seen = true;
	}
	return status;
}

static enum pu_status convert(struct converter *converter, const struct pu_record *record,
			      const struct pu_sample *sample, struct pu_error *error)
{
	const struct perf_export *request = converter->request;
	enum pu_status status;

	if (!sample)
		return pu_writer_add(converter->writer, record, nullptr, error);
	if (!request->accepts(request->data, sample))
		return PU_OK;
	sample = filter_rewrite(request->filter, sample);
	status = sample ? list_binaries(converter, sample, error) : pu_fail_nomem(error);
	return status ? status : pu_writer_add(converter->writer, record, sample, error);
}

static enum pu_status convert_all(struct converter *converter, bool *is_complete,
				  struct pu_error *error)
{
	const struct pu_record *record;
	const struct pu_sample *sample;
	enum pu_status ending, status;

	while (!(ending = pu_session_next_record(converter->request->session, &record, &sample,
						 error))) {
		status = convert(converter, record, sample, error);
		if (status)
			return status;
	}
	status = pu_writer_flush(converter->writer, error);
	*is_complete = !status && (ending == PU_END || ending == PU_ERR_MALFORMED);
	return status ? status : ending;
}

enum pu_status perf_export(const struct perf_export *request, bool *is_complete,
			   struct pu_error *error)
{
	const struct pu_header *header = pu_session_header(request->session);
	const struct filter_options *filter = request->filter_options;
	const struct pu_writer_options options = {
		.name = request->name,
		.replaces_chains =
			filter->max_stack || filter->hide.list.count || filter->only.list.count,
	};
	struct converter converter = { .request = request };
	enum pu_status status = PU_OK;

	*is_complete = false;
	if (filter->wall)
		return pu_fail(error, PU_ERR_INVALID,
			       "perf.data keeps its events apart: give --wall when you read it");
	if (header->features[PU_FEATURE_AUXTRACE].size)
		pu_log(pu_session_context(request->session), PU_LOG_WARNING,
		       "%s will not have the recording's hardware trace", request->name);
	for (size_t i = 0; i < header->build_ids.count && !status; i++)
		if (!pu_pool_string(&converter.listed_paths, header->build_ids.items[i].path))
			status = pu_fail_nomem(error);
	if (!status)
		status = pu_writer_open(request->fd, header, &options, &converter.writer, error);
	if (!status)
		status = convert_all(&converter, is_complete, error);
	pu_writer_free(converter.writer);
	by_location_free(&converter.seen);
	pu_pool_free(&converter.listed_paths);
	return status;
}
