"""A tracepoint's line has its name and its fields, whatever the recording says of its format."""

import pytest
import support

import perfdata as pd

PLAIN = "count=5 path=abc site=0x8 bytes=ARRAY[01, 02, 03, 04]"


def fields(script, text, **options):
    recording, records = pd.tracepoint_recording(text, **options)
    return script(recording.file(records), "-F", "trace").stdout.rstrip("\n")


@pytest.mark.parametrize("order", "<>", ids=["little", "big"])
@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_name_and_fields_come_from_the_format(script, mode, order):
    recording, records = pd.tracepoint_recording(order=order)
    del recording.features[12]
    assert "test:probe: count=5 path=abc\n" in script(getattr(recording, mode)(records)).stdout


@pytest.mark.parametrize(("print_format", "text"), pd.PRINT_FORMATS)
def test_print_formats(script, print_format, text):
    assert fields(script, pd.probe_format(print_format)) == text


def test_a_pointer_into_user_space(script):
    text = pd.probe_format('"%lx", REC->site')
    text = text.replace("unsigned long site", "const char __attribute__((user)) * site")
    assert fields(script, text) == "8"


@pytest.mark.parametrize(
    "print_format",
    [
        '"%d", REC->count / 0',
        '"%d", 1 % (REC->count - 5)',
        '"%999999999d", REC->count',
        '"%d %d", REC->count',
        '"%s", __print_symbolic(REC->absent, { 1, "one" })',
        '"%s", __print_hex(1 > 2, 3)',
        '"%d", sizeof(int) & 1',
        '"%d", ' + "(" * 9000 + "1" + ")" * 9000,
        '"%d", unknown_function(REC->count)',
    ],
    ids=range(9),
)
def test_an_unusable_print_format_gives_plain_fields(script, print_format):
    assert fields(script, pd.probe_format(print_format)) == PLAIN


@pytest.mark.parametrize(
    "print_format",
    [
        '"%s", __print_hex(REC->bytes, REC->count)',
        '"%s", __print_array(REC->bytes, REC->count, 8)',
        '"%d", REC->bytes[REC->count]',
        '"%*d", REC->count, 1',
    ],
)
def test_lengths_in_the_data_are_not_trusted(script, print_format):
    assert 0 < len(fields(script, pd.probe_format(print_format), count=2**31 - 1)) <= 32 << 10


def test_offsets_in_the_format_are_not_trusted(script):
    text = pd.probe_format('"%d", REC->count').replace("offset:8;", "offset:2000000000;")
    assert fields(script, text) == "0"


def test_malformed_fields_are_left_out(script):
    assert fields(script, pd.probe_format('"text"').replace("char[]", "char[")) == ""


def test_same_fields_as_perf(tmp_path):
    """They have flags, kernel functions, and strings in the data and in the kernel."""
    events = "sched:sched_process_exec,kmem:kmalloc,timer:hrtimer_start,rcu:rcu_utilization"
    path = tmp_path / "perf.data"
    command = support.need("perf"), "record", "-N", "--no-bpf-event", "-e", events, "-o", path
    if support.run(*command, "sleep", "0.01", status=None).returncode:
        pytest.skip("these tracepoints cannot be recorded")
    theirs = support.run("perf", "script", "-i", path, "-F", "event,trace").stdout
    ours = support.perfunwind("script", "-i", path, "-F", "event,trace").stdout
    assert ours == theirs and "filename=" in ours
