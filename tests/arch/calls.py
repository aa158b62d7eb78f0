"""The right stacks of testdata/arch/calls.c. As a command, checks `perfunwind script` on stdin."""

import collections
import sys

from support import parse_script

TRAMPOLINE = "trampoline"
CALLERS = {
    "run": "_start",
    "short_calls": "run",
    "short_outer": "short_calls",
    "short_inner": "short_outer",
    "short_leaf": "short_inner",
    "sized_calls": "run",
    "variable_frame": "sized_calls",
    "large_frame": "variable_frame",
    "sized_leaf": "large_frame",
    "signal_calls": "run",
    "plain_victim": "signal_calls",
    "info_victim": "signal_calls",
    "plain_work": "plain_handler",
    "info_work": "info_handler",
    "lazy_calls": "run",
    "unbound_stub": "lazy_calls",
    "binder": "lazy_calls",
    "bind_work": "binder",
    **{f"level_{number}": f"level_{number + 1}" for number in range(20)},
    "level_20": "run",
    "thread_main": "start_thread",
    "context_main": "start_context",
}
ROOTS = {"_start", "start_thread", "start_context"}


def stack_from(function):
    """Innermost first."""
    if function.endswith("_handler"):
        return [function, TRAMPOLINE, *stack_from(function.replace("handler", "victim"))]
    return [function, *(stack_from(CALLERS[function]) if function in CALLERS else [])]


def names(sample):
    return [
        TRAMPOLINE
        if frame.module in ("[vdso]", "[sigpage]") or frame.symbol.startswith("restore_")
        else frame.symbol
        for frame in sample.user_frames
    ]


def judge(sample):
    found = names(sample)
    if found[0] == TRAMPOLINE:
        if sample.frames[0].module == "[vdso]" and len(found) == 1:
            return "in a missing vdso"
        stacks = [[TRAMPOLINE, *stack_from(victim)] for victim in ("plain_victim", "info_victim")]
    else:
        stacks = [stack_from(found[0])]
    if found[0] == "thread_main":
        stacks.append(["thread_main", *stack_from("run")])  # On x86.
    if found in stacks and found[-1] in ROOTS:
        return "right"
    return f"wrong: {' < '.join(found)} at +{sample.frames[0].offset:#x}"


def check(samples):
    """Requires every stack to be right. Returns the functions seen in each program."""
    seen = collections.defaultdict(set)
    faults = collections.Counter()
    for sample in samples:
        program, verdict = sample.header.split()[0], judge(sample)
        seen[program].update(names(sample))
        if verdict.startswith("wrong"):
            faults[f"{program}: {verdict}"] += 1
    assert seen and not faults, "\n".join(f"{count} {fault}" for fault, count in faults.items())
    return seen


if __name__ == "__main__":
    all_samples = parse_script(sys.stdin.read())
    print(f"{len(all_samples)} samples of {', '.join(check(all_samples))}: all stacks are right")
