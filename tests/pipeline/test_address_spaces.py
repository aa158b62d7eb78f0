"""Address spaces, against a dictionary of pages, under random maps, forks and execs."""

import collections
import random
import struct

import pytest
import support

PAGE, FIRST_PAGE, PAGES = 0x1000, 0x400, 48
MMAP, COMM, FORK, SAMPLE, ATTR, ROUND = 1, 3, 7, 9, 64, 68
USER, DATA_MAP, EXEC = 2, 1 << 13, 1 << 13


class Machine:
    """Writes the records of what happens to it, and keeps what each sample should show."""

    def __init__(self):
        self.records, self.expected = [], collections.Counter()
        self.pages, self.pid_of, self.comm_of = {1: {}}, {1: 1}, {}
        self.execute(1)

    def add(self, kind, body, misc=USER):
        body += struct.pack("<iiQ", 0, 0, len(self.records) + 1) if kind != SAMPLE else b""
        self.records.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def map(self, tid, first, count, name, offset):
        """With no name it maps data, which hides the code that was there."""
        pid = self.pid_of[tid]
        body = struct.pack("<iiQQQ", pid, tid, first * PAGE, count * PAGE, offset * PAGE)
        path = struct.pack("24s", f"/no/such/{name}".encode())
        self.add(MMAP, body + path, USER if name else USER | DATA_MAP)
        self.pages[pid] |= {first + i: name and (name, offset + i) for i in range(count)}

    def fork(self, parent, child, is_thread):
        parent_pid = self.pid_of[parent]
        pid = self.pid_of[child] = parent_pid if is_thread else child
        self.pages[pid] = self.pages[parent_pid] if is_thread else dict(self.pages[parent_pid])
        self.comm_of[child] = self.comm_of[parent]
        self.add(FORK, struct.pack("<iiiiQ", pid, parent_pid, child, parent, 0))

    def execute(self, pid):
        self.pages[pid], self.comm_of[pid] = {}, f"p{len(self.records)}"
        self.add(COMM, struct.pack("<ii8s", pid, pid, self.comm_of[pid].encode()), USER | EXEC)

    def sample(self, tid, page):
        pid, time = self.pid_of[tid], len(self.records) + 1
        self.add(SAMPLE, struct.pack("<QiiQQ", page * PAGE + 8, pid, tid, time, time))
        place = self.pages[pid].get(page)
        frame = f"{place[0]}+{place[1] * PAGE + 8:#x}" if place else "[unknown]"
        self.expected[f"{self.comm_of[tid]};{frame}"] += time

    def recording(self, generator):
        """Each round is shuffled, as if its records came from many CPUs."""
        ip_tid_time_period, sample_id_all = 0x107, 1 << 18
        attr = struct.pack("<IIQQQQQ", 1, 64, 0, 1, ip_tid_time_period, 0, sample_id_all)
        parts = [b"PERFILE2", struct.pack("<QIHH64sQ", 16, ATTR, 0, 80, attr, 1)]
        for start in range(0, len(self.records), 500):
            one_round = self.records[start : start + 500]
            parts += [
                *generator.sample(one_round, len(one_round)),
                struct.pack("<IHH", ROUND, 0, 8),
            ]
        return b"".join(parts)


@pytest.mark.parametrize("seed", range(6))
def test_samples_see_the_maps_of_their_moment(tmp_path, seed):
    generator, machine = random.Random(seed), Machine()
    for _ in range(8000):
        tid = generator.choice(list(machine.pid_of)[-6:])
        page, roll = FIRST_PAGE + generator.randrange(PAGES), generator.random()
        if roll < 0.005:
            machine.execute(machine.pid_of[tid])
        elif roll < 0.02:
            machine.fork(tid, len(machine.pid_of) + 1, generator.random() < 0.3)
        elif roll < 0.15:
            name = generator.choice([None, "a", "b", "c"])
            machine.map(tid, page, generator.randint(1, 12), name, generator.randrange(4))
        else:
            machine.sample(tid, page)
    path = tmp_path / "perf.data"
    path.write_bytes(machine.recording(generator))

    folded = support.perfunwind("export", "--format", "folded", "-i", path, "--jobs", 1 + seed)
    lines = (line.rsplit(" ", 1) for line in folded.stdout.splitlines())
    assert {stack: int(weight) for stack, weight in lines} == machine.expected
