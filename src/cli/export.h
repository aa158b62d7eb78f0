/* What `record -o OUT` needs of `export`. */
#pragma once

#include "cli/options.h"

/* The extension of `path`, within it, if that is of a format other than perf.data. Else NULL. */
const char *export_extension(const char *path);

/*
 * Exports the recording input->path to `path`, for which export_extension() must hold. Returns the
 * exit status. The caller frees the options.
 */
int export_recording(struct input_options *input, const char *path);
