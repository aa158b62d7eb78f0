/* What the programs with known call chains share. */
#pragma once

#include <signal.h>
#include <sys/time.h>

/* A function that keeps its name and its frame. STAY() after a call keeps that from being a jump.
 */
#define KEEP __attribute__((noipa))
#define STAY() __asm__ volatile("")

enum { WORK_MICROSECONDS = 30000 };

extern volatile sig_atomic_t is_done;

/* Sets is_done once the process has used so much more CPU time, however fast the machine is. */
void start_timer(void);

#define WORK(statement) \
	for (start_timer(); !is_done;) \
	statement
