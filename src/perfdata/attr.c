#include "perfdata/attr.h"

#include <inttypes.h>
#include <stdio.h>

void pu_attr_read(struct pu_cursor bytes, struct perf_event_attr *attr)
{
	memset(attr, 0, sizeof(*attr));
	if (bytes.left)
		memcpy(attr, bytes.next, PU_MIN(bytes.left, sizeof(*attr)));
	if (bytes.swap)
		pu_attr_swap(attr);
}

static uint8_t reverse_bits(uint8_t byte)
{
	uint8_t reversed = 0;

	for (unsigned bit = 0; bit < 8; bit++)
		reversed = reversed << 1 | (byte >> bit & 1);
	return reversed;
}

void pu_attr_swap(struct perf_event_attr *attr)
{
	uint8_t *flags = (uint8_t *)attr + PU_ATTR_FLAGS_OFFSET;
	__u32 *narrow[] = { &attr->type,	   &attr->size,		 &attr->wakeup_events,
			    &attr->bp_type,	   &attr->aux_watermark, &attr->sample_stack_user,
			    &attr->aux_sample_size };
	__u64 *wide[] = { &attr->config,	   &attr->sample_period,
			  &attr->sample_type,	   &attr->read_format,
			  &attr->config1,	   &attr->config2,
			  &attr->sample_regs_user, &attr->branch_sample_type,
			  &attr->sample_regs_intr, &attr->sig_data };

	for (size_t i = 0; i < PU_COUNT(narrow); i++)
		*narrow[i] = bswap_32(*narrow[i]);
	for (size_t i = 0; i < PU_COUNT(wide); i++)
		*wide[i] = bswap_64(*wide[i]);
	attr->clockid = bswap_32(attr->clockid);
	attr->sample_max_stack = bswap_16(attr->sample_max_stack);
	/* Bit-fields fill each byte from the other end. */
	for (size_t i = 0; i < sizeof(uint64_t); i++)
		flags[i] = reverse_bits(flags[i]);
}

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
};

const char *pu_generic_event_name(uint32_t type, uint64_t config)
{
	if (type == PERF_TYPE_HARDWARE && config < PU_COUNT(hardware_names))
		return hardware_names[config];
	if (type == PERF_TYPE_SOFTWARE && config < PU_COUNT(software_names))
		return software_names[config];
	return nullptr;
}

static bool name_cache_event(uint32_t config, char *name, size_t size)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const accesses[][2] = { { "loads", "load-misses" },
						   { "stores", "store-misses" },
						   { "prefetches", "prefetch-misses" } };
	uint8_t cache = config, access = config >> 8, result = config >> 16;

	if (cache >= PU_COUNT(caches) || access >= PU_COUNT(accesses) || result > 1)
		return false;
	snprintf(name, size, "%s-%s", caches[cache], accesses[access][result]);
	return true;
}

static void name_base(const struct perf_event_attr *attr, char *name, size_t size)
{
	uint64_t config = attr->config;
	uint32_t generic = config; /* On a hybrid CPU, the upper half picks the kind of core. */
	const char *known = pu_generic_event_name(attr->type, generic);

	if (known)
		snprintf(name, size, "%s", known);
	else if (attr->type == PERF_TYPE_RAW)
		snprintf(name, size, "raw 0x%" PRIx64, config);
	else if (attr->type == PERF_TYPE_TRACEPOINT)
		snprintf(name, size, "tracepoint-%" PRIu64, config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		snprintf(name, size, "mem:0x%" PRIx64, (uint64_t)attr->bp_addr);
	else if (attr->type != PERF_TYPE_HW_CACHE || !name_cache_event(generic, name, size))
		snprintf(name, size, "type-%" PRIu32 "/config=0x%" PRIx64 "/", attr->type, config);
}

void pu_attr_name(const struct perf_event_attr *attr, char name[PU_ATTR_NAME_SIZE])
{
	bool excludes = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	char modifiers[8];
	size_t length;

	snprintf(modifiers, sizeof(modifiers), "%s%s%s%.*s%s",
		 excludes && !attr->exclude_kernel ? "k" : "",
		 excludes && !attr->exclude_user ? "u" : "",
		 excludes && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp",
		 attr->exclude_host ? "G" : "");
	name_base(attr, name, PU_ATTR_NAME_SIZE);
	length = strlen(name);
	if (*modifiers)
		snprintf(name + length, PU_ATTR_NAME_SIZE - length, ":%s", modifiers);
}
