#include "capture/plan.h"

#include "arch/arch.h"
#include "base/error.h"
#include "capture/capture.h"
#include "capture/event_name.h"
#include "capture/open.h"
#include "capture/tracefs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { DEFAULT_FREQUENCY = 999 }; /* Out of step with timers that tick at round rates. */

/* The kernel counts its ids from 1, so this one is free for the event that it never sees. */
static constexpr uint64_t PREEMPTED_ID = PU_BIT(62);

/* Tries an event out on this thread. Leaves errno set if the kernel refuses. */
static bool is_accepted(const struct perf_event_attr *attr, int32_t cpu)
{
	int fd = pu_event_open(attr, PU_THIS_THREAD, cpu);

	return fd >= 0 && close(fd) == 0;
}

static int32_t first_cpu(const struct pu_plan *plan)
{
	return plan->sampled_cpus.all.items[0];
}

static enum pu_status check_options(const struct pu_capture_options *options,
				    struct pu_error *error)
{
	bool has_tasks = options->pid_count || options->tid_count;

	if ((options->flags & ~PU_CAPTURE_DATA_MAPPINGS) >= PU_CAPTURE_OFF_CPU << 1)
		return pu_fail(error, PU_ERR_UNSUPPORTED, "unknown capture flags");
	if ((options->pid_count && !options->pids) || (options->tid_count && !options->tids))
		return pu_fail(error, PU_ERR_INVALID, "a list of tasks is NULL");
	if (has_tasks == !!(options->flags & PU_CAPTURE_ALL_TASKS))
		return pu_fail(error, PU_ERR_INVALID, "sample either all tasks or a list of them");
	if (options->frequency && options->period)
		return pu_fail(error, PU_ERR_INVALID, "give a frequency or a period, not both");
	if (options->cpus && options->flags & PU_CAPTURE_OFF_CPU)
		return pu_fail(error, PU_ERR_INVALID,
			       "off-CPU time needs all CPUs, since a thread may wake on any");
	return PU_OK;
}

static enum pu_status choose_cpus(struct pu_plan *plan, struct pu_error *error)
{
	enum pu_status status = pu_online_cpus(&plan->online_cpus, error);

	if (status)
		return status;
	status = plan->options.cpus ?
			 pu_parse_cpus(plan->options.cpus, &plan->sampled_cpus, error) :
			 pu_online_cpus(&plan->sampled_cpus, error);
	for (size_t i = 0; !status && i < plan->sampled_cpus.all.count; i++)
		if (!pu_numbers_have(&plan->online_cpus, plan->sampled_cpus.all.items[i]))
			status = pu_fail(error, PU_ERR_INVALID,
					 "CPU %d is not online. To list those that are: lscpu -e",
					 plan->sampled_cpus.all.items[i]);
	return status;
}

static void limit_frequency(struct pu_plan *plan, struct pu_context *context)
{
	uint64_t limit = pu_kernel_setting("perf_event_max_sample_rate", INT32_MAX);
	uint64_t wanted = plan->options.frequency ? plan->options.frequency : DEFAULT_FREQUENCY;

	if (wanted <= limit || plan->options.period)
		return;
	pu_log(context, PU_LOG_WARNING,
	       "sampling at %" PRIu64 " Hz, the kernel's limit. To raise it: "
	       "sudo sysctl kernel.perf_event_max_sample_rate=%" PRIu64,
	       limit, wanted);
	plan->options.frequency = limit;
}

/*
 * uname may name a 32-bit machine on a 64-bit kernel, as under linux32. The kernel's own registers
 * are the widest set that it accepts.
 */
static enum pu_status choose_registers(struct pu_plan *plan, struct perf_event_attr *model,
				       struct pu_error *error)
{
	const struct pu_arch *arch = pu_arch_host();
	struct perf_event_attr trial = pu_dummy_event(model);

	trial.sample_type |= PERF_SAMPLE_REGS_USER;
	trial.sample_regs_user = arch && arch->wide ? arch->wide->record_mask : 0;
	if (trial.sample_regs_user && is_accepted(&trial, first_cpu(plan))) {
		arch = arch->wide;
		plan->header->public.arch = arch->name;
	}
	if (plan->options.flags & PU_CAPTURE_FRAME_POINTERS)
		return PU_OK;
	if (!arch)
		return pu_fail(error, PU_ERR_UNSUPPORTED,
			       "cannot unwind this architecture. Use --call-graph fp");
	model->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	model->sample_regs_user = arch->record_mask | arch->optional_record_mask;
	model->exclude_callchain_user = true;
	return PU_OK;
}

/* What all events have in common. */
static enum pu_status make_model(struct pu_plan *plan, struct perf_event_attr *model,
				 struct pu_error *error)
{
	struct perf_event_attr dummy;

	*model = (struct perf_event_attr){
		.size = PERF_ATTR_SIZE_VER7,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
			       (plan->is_system_wide || plan->options.cpus ? PERF_SAMPLE_CPU : 0),
		.read_format = PERF_FORMAT_LOST,
		.disabled = true,
		.inherit = !plan->is_system_wide,
		.enable_on_exec = !!(plan->options.flags & PU_CAPTURE_FROM_EXEC),
		.sample_id_all = true,
		.exclude_guest = true,
		.use_clockid = true,
		.clockid = plan->clock.id,
	};
	dummy = pu_dummy_event(model);
	if (!is_accepted(&dummy, first_cpu(plan)))
		model->read_format = dummy.read_format = 0; /* It came with Linux 6.0. */
	if (!is_accepted(&dummy, first_cpu(plan)))
		return pu_event_refusal("dummy", &dummy, PU_THIS_THREAD, first_cpu(plan), error);
	return choose_registers(plan, model, error);
}

/* As in perf, a tracepoint is sampled at every hit unless a rate was asked for. */
static void set_rate(const struct pu_capture_options *options, struct perf_event_attr *attr)
{
	if (options->period) {
		/* With PERF_SAMPLE_PERIOD, a software event would ignore its period. */
		attr->sample_period = options->period;
		return;
	}
	attr->sample_type |= PERF_SAMPLE_PERIOD;
	attr->freq = options->frequency || attr->type != PERF_TYPE_TRACEPOINT;
	attr->sample_freq = options->frequency ? options->frequency : DEFAULT_FREQUENCY;
	if (!attr->freq)
		attr->sample_period = 1;
}

static bool is_only_in_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

/* Gives up what is optional until the kernel accepts the event. */
static enum pu_status settle(struct pu_plan *plan, const char *name, struct perf_event_attr *attr,
			     bool may_drop_kernel, struct pu_error *error)
{
	const struct pu_arch *arch = pu_arch_by_name(plan->header->public.arch);
	uint64_t optional_registers = arch ? arch->optional_record_mask : 0;
	/* Where cores are of two kinds, a hardware event may be missing on some. */
	size_t cpu_count = attr->type == PERF_TYPE_HARDWARE ? plan->sampled_cpus.all.count : 1;

	for (size_t i = 0; i < cpu_count; i++) {
		int32_t cpu = plan->sampled_cpus.all.items[i];

		while (!is_accepted(attr, cpu)) {
			if (errno == EACCES && may_drop_kernel && !attr->exclude_kernel)
				pu_event_exclude_kernel(attr);
			else if (attr->sample_regs_user & optional_registers)
				attr->sample_regs_user &= ~optional_registers;
			else
				return pu_event_refusal(name, attr, PU_THIS_THREAD, cpu, error);
		}
	}
	return PU_OK;
}

static struct pu_perf_event *list_event(struct pu_plan *plan, const char *name, const char *suffix,
					const struct perf_event_attr *attr)
{
	size_t size = strlen(name) + strlen(suffix) + 1;
	struct pu_perf_event *event = pu_header_add_event(plan->header, attr);
	char *full_name = pu_arena_alloc(&plan->header->arena, size);

	if (!event || !full_name)
		return nullptr;
	snprintf(full_name, size, "%s%s", name, suffix);
	event->public.name = full_name;
	plan->samples_kernel |= !attr->exclude_kernel;
	return event;
}

static enum pu_status add_event(struct pu_plan *plan, const char *name, struct perf_event_attr attr,
				struct pu_error *error)
{
	const char *suffix = "";
	bool has_modes;
	enum pu_status status = pu_event_name_parse(name, &attr, &has_modes, error);

	if (status)
		return status;
	set_rate(&plan->options, &attr);
	if (attr.type == PERF_TYPE_TRACEPOINT)
		attr.sample_type |= PERF_SAMPLE_RAW;
	/* In user mode alone, the kernel's own events would be accepted and never happen. */
	status =
		settle(plan, name, &attr,
		       !has_modes && !is_only_in_kernel(&attr) && attr.type != PERF_TYPE_TRACEPOINT,
		       error);
	if (status)
		return status;
	if (attr.exclude_kernel && !has_modes)
		suffix = strchr(name, ':') ? "u" : ":u";
	return list_event(plan, name, suffix, &attr) ? PU_OK : pu_fail_nomem(error);
}

static enum pu_status add_events(struct pu_plan *plan, const struct perf_event_attr *model,
				 struct pu_error *error)
{
	const char *const *lists = plan->options.events;
	enum pu_status status = PU_OK;

	if (!lists || !*lists) {
		status = add_event(plan, "cycles", *model, error);
		return status && status != PU_ERR_NOMEM ?
			       add_event(plan, "cpu-clock", *model, error) :
			       status;
	}
	for (; !status && *lists; lists++) {
		char *rest = pu_arena_strdup(&plan->header->arena, *lists);

		if (!rest)
			return pu_fail_nomem(error);
		while (!status && rest)
			status = add_event(plan, strsep(&rest, ","), *model, error);
	}
	return status;
}

static enum pu_status add_off_cpu(struct pu_plan *plan, struct perf_event_attr attr,
				  struct pu_error *error)
{
	struct pu_perf_event *preempted;
	enum pu_status status;

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	attr.sample_period = 1;
	attr.sample_type |= PERF_SAMPLE_PERIOD;
	attr.context_switch = true;
	status = settle(plan, "off-cpu", &attr, false, error);
	if (status)
		return status;
	plan->off_cpu = list_event(plan, "off-cpu", "", &attr);
	plan->preempted = preempted = list_event(plan, "preempted", "", &attr);
	if (!plan->off_cpu || !preempted ||
	    !pu_header_add_id(plan->header, preempted, PREEMPTED_ID))
		return pu_fail_nomem(error);
	return PU_OK;
}

static void ask_for_tasks(const struct pu_plan *plan, struct perf_event_attr *attr)
{
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
	attr->mmap_data = !!(plan->options.flags & PU_CAPTURE_DATA_MAPPINGS);
}

static void plan_tracking(struct pu_plan *plan, const struct perf_event_attr *model)
{
	plan->tracking = pu_dummy_event(model);
	plan->tracking.inherit = model->inherit;
	plan->tracking.disabled = plan->tracking.enable_on_exec = model->enable_on_exec;
	ask_for_tasks(plan, &plan->tracking);
	plan->tracking.ksymbol = plan->samples_kernel;
	if (!is_accepted(&plan->tracking, first_cpu(plan)))
		plan->tracking.ksymbol = false; /* It came with Linux 5.1. */
}

static enum pu_status describe_machine(struct pu_plan *plan, struct pu_error *error)
{
	struct utsname *host = pu_arena_alloc(&plan->header->arena, sizeof(*host));
	uint32_t *cpu_counts = pu_arena_alloc(&plan->header->arena, 2 * sizeof(*cpu_counts));
	const struct pu_numbers *online = &plan->online_cpus;
	struct pu_clock wall = { .id = CLOCK_REALTIME };

	if (!host || !cpu_counts || uname(host))
		return pu_fail_nomem(error);
	cpu_counts[0] =
		PU_MAX(sysconf(_SC_NPROCESSORS_CONF), online->all.items[online->all.count - 1] + 1);
	cpu_counts[1] = online->all.count;
	plan->header->features[PU_FEATURE_CPU_COUNT] =
		(struct pu_bytes){ (const uint8_t *)cpu_counts, 2 * sizeof(*cpu_counts) };
	plan->header->public = (struct pu_recording){
		.arch = host->machine,
		.hostname = host->nodename,
		.os_release = host->release,
		.command_line = "",
		.wall_clock_offset = pu_clock_now(&wall) - pu_clock_now(&plan->clock),
	};
	plan->header->owner = geteuid();
	return PU_OK;
}

enum pu_status pu_plan_init(struct pu_plan *plan, struct pu_context *context,
			    const struct pu_capture_options *options, struct pu_header *header,
			    struct pu_error *error)
{
	struct pu_capture_options *ours = &plan->options;
	struct perf_event_attr model;
	enum pu_status status;

	plan->header = header;
	status = pu_copy_sized(ours, sizeof(*ours), options, error);
	if (!status)
		status = check_options(ours, error);
	if (status)
		return status;
	plan->is_system_wide = ours->flags & PU_CAPTURE_ALL_TASKS;
	if (plan->is_system_wide)
		ours->flags &= ~(uint64_t)PU_CAPTURE_FROM_EXEC;
	limit_frequency(plan, context);

	status = pu_check_pid_namespace(&plan->is_in_pid_namespace, error);
	if (!status)
		status =
			pu_clock_init(&plan->clock, ours->clock ? ours->clock : "monotonic", error);
	if (!status)
		status = choose_cpus(plan, error);
	if (!status)
		status = describe_machine(plan, error);
	if (!status)
		status = make_model(plan, &model, error);
	if (!status)
		status = add_events(plan, &model, error);
	if (!status && ours->flags & PU_CAPTURE_OFF_CPU)
		status = add_off_cpu(plan, model, error);
	if (status)
		return status;
	plan->opened_count = header->events.count - !!plan->preempted;
	plan_tracking(plan, &model);
	return PU_OK;
}

enum pu_status pu_plan_publish(struct pu_plan *plan, struct pu_error *error)
{
	struct pu_header *header = plan->header;
	enum pu_status status = pu_tracefs_describe(header, error);

	/* The tracking event is not listed: its ids and its records count as the first event's. */
	ask_for_tasks(plan, &header->events.items[0]->attr);
	for (size_t i = 0; i < header->events.count; i++)
		header->events.items[i]->attr.context_switch = false; /* They are not passed on. */
	return status || pu_header_finish(header) ? status : pu_fail_nomem(error);
}

void pu_plan_destroy(struct pu_plan *plan)
{
	pu_array_free(&plan->online_cpus.all);
	pu_array_free(&plan->sampled_cpus.all);
}
