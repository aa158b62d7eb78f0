"""Runs a command with a terminal of its own."""

import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import termios

import support


@contextlib.contextmanager
def started(*arguments, columns=80, rows=24, **options):
    """Yields the process, and the descriptor from which to read what the terminal is sent."""
    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    command = [str(word) for word in (support.PERFUNWIND, *arguments)]
    with subprocess.Popen(command, **{"stdout": device, "stderr": device, **options}) as process:
        os.close(device)
        try:
            yield process, screen
        finally:
            os.close(screen)


def read_all(screen):
    text = b""
    with contextlib.suppress(OSError):  # Reading fails once the command has ended.
        while more := os.read(screen, 65536):
            text += more
    return text.decode().replace("\r\n", "\n")


def run(*arguments, **options):
    with started(*arguments, **options) as (_, screen):
        return read_all(screen)
