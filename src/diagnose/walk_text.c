#include "diagnose/walk_text.h"

#include "diagnose/remedy.h"
#include "diagnose/row_text.h"
#include "pipeline/session.h"

#include <inttypes.h>

/* The walk done again by the full tier, which shows each frame's registers. */
struct replay {
	struct pu_walker *walker;
	struct pu_thread thread;
	struct pu_registers registers;
};

static void print_frame(size_t number, const struct pu_frame *frame)
{
	const struct pu_location *location = frame->location;

	printf("\n#%-3zu %" PRIx64 " ", number, frame->address);
	print_escaped(stdout, location->name->symbol ? location->name->symbol : "[unknown]");
	if (location->name->symbol)
		printf("+0x%" PRIx64, location->name->symbol_offset);
	printf(" (");
	print_escaped(stdout, location->module->path);
	printf(" at 0x%" PRIx64 ")\n     found:  %s\n", location->elf_vaddr,
	       pu_method_name(frame->method));
}

static void print_registers(const struct replay *replay)
{
	const struct pu_arch *arch = replay->thread.map->arch;
	const uint8_t columns[] = { arch->sp_column, arch->fp_column, arch->link_column };
	enum pu_stop why;
	uint64_t value;

	printf("     has:   ");
	for (size_t i = 0; i < PU_COUNT(columns); i++)
		if (pu_registers_get(&replay->registers, columns[i], &value, &why))
			printf(" %s = %" PRIx64 ";", arch->column_names[columns[i]], value);
	printf(" %" PRId64 " bytes into the copy\n",
	       (int64_t)(replay->registers.values[arch->sp_column] - replay->thread.stack.start));
}

static bool replay_step(struct replay *replay, const struct pu_frame *frame)
{
	struct pu_site *site = pu_site_of(frame->location);
	const struct pu_row *row;
	enum pu_stop why;

	print_registers(replay);
	printf("     step:   ");
	print_step(site->step, site->arch);
	printf("\n");
	if (site->step.kind == PU_STEP_STOP)
		return true;
	row = pu_site_row(&replay->walker->cache.surveyor, site);
	if (!row)
		return false;
	printf("     row:    ");
	print_row(row, site->arch);
	printf("\n");
	if (pu_registers_unwind(&replay->registers, &replay->thread, row, &why))
		printf("     caller: %" PRIx64 "\n",
		       replay->registers.values[site->arch->pc_column]);
	return true;
}

static bool print_frames(struct replay *replay, const struct pu_walk_input *input,
			 const struct pu_sample *sample)
{
	bool has_thread = input->arch && pu_walker_thread(replay->walker, input, &replay->thread);

	if (has_thread) {
		pu_registers_init(&replay->registers, &replay->thread);
		printf("%s; %" PRIu64 " of %" PRIu64 " bytes of stack were copied\n",
		       input->arch->name, input->stack_size, input->stack_room);
	}
	for (size_t i = 0; i < sample->frame_count; i++) {
		const struct pu_frame *frame = &sample->frames[i];

		print_frame(i, frame);
		if (has_thread && pu_site_of(frame->location)->arch && !replay_step(replay, frame))
			return false;
	}
	return true;
}

static void print_ending(const struct pu_sample *sample)
{
	struct finding finding = { .stop = sample->stop,
				   .comm = sample->comm,
				   .event = sample->event };

	printf("\nEnd: %s\n", pu_stop_name(sample->stop));
	if (!pu_stop_is_broken(sample->stop) || !sample->frame_count)
		return;
	finding.location = sample->frames[sample->frame_count - 1].location;
	printf("%s\n", remedy_for(&finding));
}

bool print_walk(struct pu_session *session, const struct pu_sample *sample)
{
	struct replay replay = { .walker = pu_walker_create(pu_session_sites(session)) };
	struct pu_walk_input input = pu_session_walk_input(session);
	bool succeeded;

	print_escaped(stdout, sample->comm);
	printf(" %" PRId32 "/%" PRId32 " at %" PRIu64 ".%09" PRIu64 ": ", sample->pid, sample->tid,
	       sample->time / 1000000000, sample->time % 1000000000);
	print_escaped(stdout, sample->event->name);
	printf("\n");
	succeeded = replay.walker && print_frames(&replay, &input, sample);
	if (succeeded)
		print_ending(sample);
	pu_walker_free(replay.walker);
	return succeeded;
}
