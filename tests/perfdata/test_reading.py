"""Every kind of perf.data gives its samples, in time order."""

import csv
import gzip
import os
import random
import re
import subprocess

import pytest
import support
from texts import chains, is_sanitized, microseconds

import perfdata as pd
from perfdata import Event, Recording

ORDERS = pytest.mark.parametrize("order", "<>", ids=["little", "big"])


def rounds(recording, seed, count=12):
    """Records as perf writes those of three CPUs, and the times of the samples among them."""
    generator = random.Random(seed)
    records, times, emptied_at = [recording.comm("task")], [], [0, 0, 0]
    for number in range(1, count + 1):
        for cpu in range(3):
            now = 1000 * number + 300 * cpu
            taken = sorted(generator.choices(range(emptied_at[cpu] + 1, now), k=4))
            records += [recording.sample(1000 * time) for time in taken]
            times += taken
            emptied_at[cpu] = now
        records.append(recording.round())
    return records, sorted(times)


def without_markers(recording, records):
    return [record for record in records if record != recording.round()]


CONTAINERS = {
    "file": lambda recording, records: recording.file(records),
    "pipe": lambda recording, records: recording.pipe(records),
    "unmarked": lambda recording, records: recording.file(without_markers(recording, records)),
    "compressed": lambda recording, records: recording.file(recording.compressed(records)),
    "compressed2": lambda recording, records: recording.pipe(recording.compressed(records, 83)),
    "gzip-file": lambda recording, records: gzip.compress(recording.file(records)),
    "gzip-pipe": lambda recording, records: gzip.compress(recording.pipe(records)),
    "zstd-file": lambda recording, records: pd.stored_zstd(recording.file(records)) + b"\1\0\0",
    "zstd-pipe": lambda recording, records: pd.stored_zstd(recording.pipe(records)) + b"\1\0\0",
}


@ORDERS
@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_by_name_and_through_a_pipe(script, container, order):
    recording = Recording(Event("my-event"), order=order)
    records, times = rounds(recording, container)
    data = CONTAINERS[container](recording, records)
    result = script(data, "-q")
    assert (microseconds(result.stdout), result.stderr) == (times, "")
    assert result.stdout.count("task ") == result.stdout.count(" my-event:") == len(times)
    piped = support.perfunwind("script", "-q", "-i", "-", input=data, text=False)
    assert (piped.stdout.decode(), piped.stderr) == (result.stdout, b"")


@pytest.mark.parametrize("compressed", [False, True])
def test_directory(tmp_path, compressed):
    recording = Recording()
    recording.features[24] = recording.words(1)
    (tmp_path / "data").write_bytes(recording.file([recording.comm("task")]))
    for cpu, times in enumerate([range(1, 30000, 2), [], range(2, 30000, 2)]):
        records = [recording.sample(1000 * time) for time in times]
        records = recording.compressed(records, piece=5001) if compressed and times else records
        (tmp_path / f"data.{cpu}").write_bytes(b"".join(records))
    assert microseconds(support.perfunwind("script", "-i", tmp_path).stdout) == [*range(1, 30000)]
    assert "directory" in support.perfunwind("script", "-i", tmp_path / "data", status=1).stderr


@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_memory_is_bounded_without_round_markers(tmp_path, mode):
    """The second CPU's samples all lie after the first one's, so all must be read ahead."""
    recording = Recording(Event(sample_type=pd.USUAL | pd.RAW))
    times = [*range(1, 3000, 2), *range(2, 3000, 2)]
    path = tmp_path / "perf.data"
    with path.open("wb") as file:
        file.write(recording.pipe([]))
        file.writelines(recording.sample(1000 * time, raw=bytes(60004)) for time in times)
    command = 'cat "$1" | "$2" -f %M "$0" script -q -i -' if mode == "pipe" else ""
    command = command or '"$2" -f %M "$0" script -q -i "$1"'
    result = support.run("sh", "-c", command, support.PERFUNWIND, path, support.need("time"))
    path.unlink()
    assert microseconds(result.stdout) == sorted(times)
    # The input is 180 MB. Buffers take 64, mappings 32, and the windows in use up to 2 MB each.
    assert is_sanitized() or int(result.stderr) < 160_000


def test_offsets_past_4_gib(tmp_path):
    """The hole is the payload of an AUXTRACE record."""
    recording, hole = Recording(), 5 << 30
    before = recording.sample(1000) + recording.record(71, recording.words(hole, 0, 0, 0, 0))
    with (tmp_path / "perf.data").open("wb") as file:
        file.write(recording.pipe([before]))
        file.seek(hole, os.SEEK_CUR)
        file.write(recording.sample(2000))
    assert microseconds(support.perfunwind("script", "-i", file.name).stdout) == [1, 2]


@ORDERS
@pytest.mark.parametrize("seed", range(6))
def test_random_layouts(script, seed, order):
    """Each event has its own fields, all of which lie before or after the ones that are checked."""
    generator = random.Random(seed)
    events = [
        Event(
            f"event{number}",
            generator.getrandbits(24) | pd.USUAL | pd.IDENTIFIER,
            ids=(2 * number + 1, 2 * number + 2),
            branch_type=generator.choice([0, 1 << 17, 1 << 19, 1 << 17 | 1 << 19]),
        )
        for number in range(20)
    ]
    recording = Recording(*events, order=order, attr_size=generator.choice([104, 128, 136, 200]))
    records = [recording.comm("task", time=1)]
    for number, event in enumerate(events, 1):
        chain = (pd.USER_CONTEXT, 0x1000 + number)
        records.append(recording.sample(1000 * number, chain, event, period=number))
    text = script(recording.file(records)).stdout
    found = re.findall(r"task .* (\d+) +event(\d+):", text)
    assert found == [(str(number + 1), str(number)) for number in range(20)]
    assert chains(text) == [[0x1001 + number] for number in range(20)]


def test_events_told_apart_by_id_alone(script):
    events = [Event(name, pd.USUAL | pd.ID | pd.CPU, ids=(n,)) for n, name in enumerate("ab", 1)]
    recording = Recording(*events, attr_size=64)
    stranger = Event(sample_type=events[0].sample_type, ids=(9,))
    records = [recording.sample(1, event=event) for event in (events[1], stranger, events[0])]
    result = script(recording.file(records))
    assert re.findall(r" (\w): ", result.stdout) == ["b", "a"]
    assert "skipped 1 sample" in result.stderr


def test_group_read_gives_a_line_per_member(script):
    layout = {"sample_type": pd.USUAL | pd.ID | pd.READ, "read_format": 0b11101}
    recording = Recording(Event("leader", **layout), Event("member", ids=(2,), **layout))
    values = [(10, 100), (25, 300)]
    records = [recording.sample(1, read=(2, 999, a, 1, 0, b, 2, 0)) for a, b in values]
    found = re.findall(r"(\d+) (leader|member):", script(recording.file(records)).stdout)
    assert found == [("10", "leader"), ("100", "member"), ("15", "leader"), ("200", "member")]


def test_file_order_is_kept_if_only_samples_have_times(script):
    recording = Recording(Event(flags=()))
    records = [recording.comm("old"), recording.sample(1), recording.comm("new")]
    text = script(recording.file([*records, recording.sample(2)])).stdout
    assert re.findall("^old|^new", text, re.MULTILINE) == ["old", "new"]


def test_unknown_records_and_features_are_skipped(script):
    recording = Recording()
    recording.features |= {5: b"", 40: b"odd", 200: b"features"}
    strangers = [recording.record(kind, bytes(27)) for kind in (50, 99, 4000)]
    data = recording.file([recording.sample(1000), *strangers, recording.sample(2000)])
    assert microseconds(script(data).stdout) == [1, 2]


@ORDERS
def test_deferred_chains_are_joined(script, order):
    recording = Recording(Event(flags=(pd.SAMPLE_ID_ALL, pd.DEFER_CALLCHAIN)), order=order)
    kernel = 2**64 - 2**30

    def sample(time, tid, cookie):
        chain = (pd.KERNEL_CONTEXT, kernel, pd.DEFERRED_CONTEXT, cookie)
        return recording.sample(time, chain, tid=tid, mode=pd.KERNEL_MODE)

    records = [sample(1, 7, 55), sample(2, 8, 55), sample(3, 7, 55), sample(4, 9, 66)]
    records += [recording.round()] * 3
    records += [recording.deferred(55, [0x8000], 5, 8), recording.deferred(55, [0x7000], 6, 7)]
    expected = [[kernel, 0x7000], [kernel, 0x8000], [kernel, 0x7000], [kernel]]
    assert chains(script(recording.file(records)).stdout) == expected


@pytest.mark.parametrize("is_embedded", [False, True])
def test_off_cpu_samples_of_perf(script, is_embedded):
    chain = (pd.USER_CONTEXT, 0x2000)
    layout = pd.USUAL | (pd.RAW if is_embedded else 0)
    recording = Recording(Event("offcpu-time", layout, config=10))
    raw = recording.pack("II", 8, 9) + recording.words(777, 2, *chain, 0) + bytes(4)
    fields = {"chain": (), "tid": 0, "raw": raw} if is_embedded else {"tid": 9, "period": 777}
    text = script(recording.file([recording.sample(0xFFFFFFFF << 32, **{"chain": chain} | fields)]))
    assert re.match(r":9 +9 .* 777 offcpu-time:", text.stdout)
    assert chains(text.stdout) == [[0x2000]]


def test_hiperf_table_of_stacks(script):
    recording, records = pd.hiperf_recording()
    assert chains(script(recording.file(records)).stdout) == [[0x600, 0x800, 0x800]]


def test_hiperf_list_of_pids_before_the_stack(script):
    recording = Recording(Event(sample_type=pd.USUAL | pd.REGS_USER | 1 << 31 | pd.STACK_USER))
    body = recording.sample(1)[8:-8] + recording.words(2, 7, 9, 0)
    assert chains(script(recording.file([recording.record(9, body)])).stdout) == [[0x1000]]


def test_a_live_pipe_is_read_as_it_comes():
    """When its output is closed, `script` ends, though the writer of its input is only silent."""
    recording = Recording()
    records = [recording.sample(1000 * time) for time in range(1, 9000)] + [recording.round()] * 2
    command = [support.PERFUNWIND, "script", "--jobs", "4", "-i", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(recording.pipe(records))
        process.stdin.flush()
        assert b" 0.000001: " in process.stdout.readline()
        process.stdout.close()
        process.wait(60)


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("cycles:u", Event(type=0, flags=(5, 6))),
        ("instructions:k", Event(type=0, config=1, flags=(4, 6))),
        ("task-clock", Event(config=1)),
        ("LLC-store-misses", Event(type=3, config=0x10102)),
        ("raw 0x1a8", Event(type=4, config=0x1A8)),
    ],
)
def test_names_from_attributes(script, name, event):
    recording = Recording(event)
    recording.features = {}
    assert f" {name}: " in script(recording.file([recording.sample(1)])).stdout


@pytest.mark.parametrize("options", [["-z"], ["--threads"], ["--threads", "-z"]], ids=" ".join)
def test_same_samples_as_perf(tmp_path, options):
    spin = ["sh", "-c", "for n in 1 2; do head -c 20M /dev/zero | cksum & done; wait"]
    path = support.perf_record(tmp_path / "perf.data", *spin, options=["-N", "-g", *options])
    theirs = support.run("perf", "script", "-i", path, "-F", "tid,time").stdout
    ours = support.perfunwind("script", "-i", path, "-F", "tid,time").stdout
    assert microseconds(ours) == sorted(microseconds(theirs)) != []


def test_public_recordings_give_their_counts(tmp_path):
    folder = support.corpus() / "public"
    support.run("tar", "-C", tmp_path, "-xf", folder / "files.tar.zst")
    with (folder / "index.tsv").open() as index:
        rows = list(csv.DictReader(index, dialect="excel-tab"))
    assert rows
    for row in rows:
        result = support.perfunwind("script", "-F", "tid", "-i", tmp_path / row["file"])
        assert f"perfunwind: {row['sample_records']} sample" in result.stderr, row["file"]
        assert "cut short" not in result.stderr
