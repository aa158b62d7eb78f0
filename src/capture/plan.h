/*
 * What a capture will ask of the kernel: its options turned into a header, with every event tried
 * out and reduced to what this machine and this user may have.
 *
 * All events share one layout for what precedes a sample's period, and for the trailer of other
 * records.
 */
#pragma once

#include "base/context.h"
#include "capture/system.h"
#include "perfdata/header.h"

struct pu_plan {
	struct pu_capture_options options; /* Its pointers last only while the capture opens. */
	struct pu_header *header;
	struct pu_clock clock;
	struct pu_numbers online_cpus, sampled_cpus;
	bool is_system_wide;
	bool is_in_pid_namespace; /* So all tasks outside it have the id 0. */
	bool samples_kernel;
	size_t opened_count; /* The header's events that the kernel samples. They come first. */
	const struct pu_perf_event *off_cpu, *preempted; /* NULL without PU_CAPTURE_OFF_CPU. */
	struct perf_event_attr tracking;		 /* The event for MMAP, COMM and FORK. */
};

/* `plan` starts as zeros, and `header` empty. Destroy the plan even after a failure. */
enum pu_status pu_plan_init(struct pu_plan *plan, struct pu_context *context,
			    const struct pu_capture_options *options, struct pu_header *header,
			    struct pu_error *error);
void pu_plan_destroy(struct pu_plan *plan);

/* Fills in the header's public side, once the sizes of the stack copies are known. */
enum pu_status pu_plan_publish(struct pu_plan *plan, struct pu_error *error);
