"""The Firefox Profiler's processed format, version 60, as its src/types/profile.ts lays it down."""

import pytest
import readers
import synthetic
from synthetic import sample

NUMBER = (int, float)
NULL = type(None)
COLORS = {"purple", "green", "orange", "yellow", "lightblue", "blue", "brown", "red", "grey"}

# A column is the types of its values, or the list that it indexes and its value for "none".
TABLES = {
    "stackTable": {"frame": ["frameTable"], "prefix": ["stackTable", None]},
    "frameTable": {
        "address": int,
        "inlineDepth": int,
        "category": ["categories", None],
        "subcategory": int,
        "func": ["funcTable"],
        "nativeSymbol": ["nativeSymbols", None],
        "innerWindowID": (int, NULL),
        "line": (int, NULL),
        "column": (int, NULL),
    },
    "funcTable": {
        "name": ["strings"],
        "isJS": bool,
        "relevantForJS": bool,
        "resource": ["resourceTable", -1],
        "source": ["sources", None],
        "lineNumber": (int, NULL),
        "columnNumber": (int, NULL),
    },
    "resourceTable": {
        "lib": ["libs", None],
        "name": ["strings"],
        "host": ["strings", None],
        "type": int,
    },
    "nativeSymbols": {
        "libIndex": ["libs"],
        "address": int,
        "name": ["strings"],
        "functionSize": (int, NULL),
    },
    "sources": {"uuid": (str, NULL), "filename": ["strings"]},
}
MARKERS = dict.fromkeys(["data", "name", "startTime", "endTime", "phase", "category"], object)
META = {
    "interval": NUMBER,
    "startTime": NUMBER,
    "processType": int,
    "product": str,
    "stackwalk": int,
    "version": int,
    "markerSchema": list,
}
LIBRARY = dict.fromkeys(["arch", "name", "path", "debugName", "debugPath", "breakpadId"], str)
THREAD = {
    "processType": str,
    "processStartupTime": NUMBER,
    "processShutdownTime": (*NUMBER, NULL),
    "registerTime": NUMBER,
    "unregisterTime": (*NUMBER, NULL),
    "pausedRanges": list,
    "name": str,
    "isMainThread": bool,
    "pid": str,
    "tid": (int, str),
}


def check_fields(value, types):
    for name, kinds in types.items():
        assert isinstance(value[name], kinds), name


def check_table(table, columns, sizes):
    for name, rule in columns.items():
        assert len(table[name]) == table["length"], name
        for value in table[name]:
            if isinstance(rule, list):
                assert value in rule[1:] or value in range(sizes[rule[0]]), name
            else:
                assert isinstance(value, rule), name


def export(recording, *options):
    profile = readers.firefox_data(recording.export("out.json.gz", *options))
    meta, shared = profile["meta"], profile["shared"]
    sizes = {name: shared[name]["length"] for name in TABLES}
    sizes |= {"strings": len(shared["stringArray"]), "libs": len(profile["libs"])}
    sizes["categories"] = len(meta["categories"])

    assert meta["preprocessedProfileVersion"] == 60 and meta["interval"] > 0
    check_fields(meta, META)
    assert {"grey"} <= {category["color"] for category in meta["categories"]} <= COLORS
    assert all(category["subcategories"][0] == "Other" for category in meta["categories"])
    for library in profile["libs"]:
        check_fields(library, LIBRARY | {"codeId": (str, NULL)})
    for name, columns in TABLES.items():
        check_table(shared[name], columns, sizes)
    assert all(p is None or p < i for i, p in enumerate(shared["stackTable"]["prefix"]))
    for thread in profile["threads"]:
        samples = thread["samples"]
        weights = {} if samples["weight"] is None else {"weight": NUMBER}
        check_fields(thread, THREAD)
        check_table(thread["markers"], MARKERS, sizes)
        check_table(samples, {"stack": ["stackTable", None], "time": NUMBER, **weights}, sizes)
        assert samples["weightType"] in ("samples", "tracing-ms")
    return profile


@pytest.mark.parametrize("options", [[], ["--lines"], ["--hide", "."], ["--pid", "1"]])
def test_types(recording, inlined, hostile, options):
    for each in recording, inlined, hostile:
        export(each, *options)


def test_threads_and_times(recording, samples):
    threads = export(recording)["threads"]
    assert {(t["name"], t["processName"], t["pid"], t["isMainThread"]) for t in threads} == {
        ("t100", "t100", "100", True),
        ("t101", "t100", "100", False),
        ("t200", "t200", "200", True),
    }
    for thread in threads:
        times = [index for index, one in enumerate(samples) if one.tid == thread["tid"]]
        assert thread["samples"]["time"] == times


def test_library_ids(recording):
    [library] = [x for x in export(recording)["libs"] if x["path"] == str(recording.library)]
    assert library["codeId"] == synthetic.BUILD_ID.hex()
    assert library["breakpadId"] == "030201000504070608090A0B0C0D0E0F0"


def test_inlined_frames_have_their_depth_symbol_and_line(inlined):
    profile = export(inlined, "--lines")
    shared = profile["shared"]
    table = shared["frameTable"]
    frames = readers.firefox_frames(shared, profile["threads"][0]["samples"]["stack"][0])
    assert [table["inlineDepth"][frame] for frame in frames] == [0, 0, 1, 2]
    assert [table["line"][frame] for frame in frames] == [22, 17, 12, 7]
    [symbol] = {table["nativeSymbol"][frame] for frame in frames[2:]}
    assert shared["stringArray"][shared["nativeSymbols"]["name"][symbol]] == "outer"


def test_counts_are_weights_but_not_times(tmp_path):
    samples = [sample("a", count, event="page-faults") for count in (2, 3)]
    recording = synthetic.write(tmp_path, [sample("b"), *samples])
    [thread] = export(recording, "--event", "page-faults")["threads"]
    assert thread["samples"]["weight"] == [2_000_000, 3_000_000]
    assert thread["samples"]["weightType"] == "samples"
