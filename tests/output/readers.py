"""Reads each format back, as pairs of a stack (the thread's name, then frames) and its weight."""

import gzip
import json
import re

import support
import synthetic


def folded(path):
    stacks = synthetic.parse_folded(path.read_text())
    return [(stack.split(";"), weight) for stack, weight in stacks.items()]


def html_data(path):
    pattern = r'<script id="profile" type="application/json">([^<]*)</script>'
    return json.loads(re.search(pattern, path.read_text())[1])


def html(path):
    data = html_data(path)
    for node, period in zip(data["stacks"]["node"], data["stacks"]["period"]):
        stack = []
        while node:
            stack.insert(0, data["strings"][data["labels"]["name"][data["nodes"]["label"][node]]])
            node -= data["nodes"]["parentDistance"][node]
        yield stack, period


def firefox_data(path):
    return json.loads(gzip.decompress(path.read_bytes()).decode())


def firefox_frames(shared, stack):
    """Outermost first."""
    if stack is None:
        return []
    table = shared["stackTable"]
    return [*firefox_frames(shared, table["prefix"][stack]), table["frame"][stack]]


def firefox(path):
    """For an event that is a time."""
    data = firefox_data(path)
    shared = data["shared"]
    names = [shared["funcTable"]["name"][function] for function in shared["frameTable"]["func"]]
    for thread in data["threads"]:
        samples = thread["samples"]
        weights = samples["weight"] or [data["meta"]["interval"]] * samples["length"]
        for stack, weight in zip(samples["stack"], weights):
            frames = [shared["stringArray"][names[i]] for i in firefox_frames(shared, stack)]
            yield [thread["name"], *frames], round(weight * 1e6)


def run_pprof(path, *options):
    return support.run(support.need("go"), "tool", "pprof", *options, path).stdout


def pprof(path):
    text = run_pprof(path, "-raw")
    samples, locations = re.search(r"\nSamples:\n(.*)Locations\n(.*)Mappings", text, re.S).groups()
    names = {}
    for line in locations.splitlines():
        if head := re.match(r" *(\d+): 0x\w+ (M=\d+ )?", line):
            scopes = names[head[1]] = []
        scopes.append(re.match(r"(.*) \S*:\d+(:\d+)? s=", line[head.end() if head else 13 :])[1])
    for period, ids, labels in re.findall(r"^ *\d+ +(\d+): ([\d ]*)\n(.*)", samples, re.M):
        frames = [name for number in ids.split() for name in names[number]]
        yield [re.search(r"thread:\[(.*?)\]( |$)", labels)[1], *reversed(frames)], int(period)


BY_EXTENSION = {".folded": folded, ".html": html, ".json.gz": firefox, ".pb.gz": pprof}


def totals(recording, extension, *options):
    """Exports a recording, and returns the weight of each stack, keyed as in folded output."""
    stacks = BY_EXTENSION[extension](recording.export(f"out{extension}", *options))
    return synthetic.add_up((";".join(stack), weight) for stack, weight in stacks)
