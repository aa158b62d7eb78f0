/*
 * The syntax of a tracepoint's format, as the kernel writes it. libtraceevent's parser can crash on
 * anything else, so text from a file is checked first.
 */
#pragma once

#include <stddef.h>

/*
 * Returns the length of the text up to and including "print fmt: ", or 0 if that is malformed.
 * The rest is printable if it is a string and arguments, in the part of C that libtraceevent knows.
 */
size_t pu_format_check(const char *format, bool *is_printable);
