"""OTLP profiles, read and written by OpenTelemetry's own package, and a stand-in collector."""

import base64
import gzip
import json
from pathlib import Path
from typing import NamedTuple

import pytest

from support.pyroscope import Receiver
from support.tools import BUILD, run

PYTHON = BUILD / "otlp/bin/python3"
ZERO_LINK = {"traceId": base64.b64encode(bytes(16)).decode(),
             "spanId": base64.b64encode(bytes(8)).decode()}


class Sample(NamedTuple):
    stack: str  # `outermost;...;leaf`
    value: int
    kind: str = "cpu/nanoseconds"
    resource: dict = {}
    attributes: dict = {}
    link: tuple = ()  # the trace's id and the span's, in hex


def convert(direction, items):
    if not PYTHON.exists():
        pytest.skip("opentelemetry-proto is not installed: run `make build/otlp/bin/python3`")
    return json.loads(run(PYTHON, "-IB", Path(__file__).with_name("otlp_codec.py"), direction,
                          input=json.dumps(items)).stdout)


def decode(*requests):
    return convert("decode", [base64.b64encode(each).decode() for each in requests])


def encode(message):
    return base64.b64decode(convert("encode", [message])[0])


def unique(pairs):
    found = {key: next(iter(value.values())) for key, value in pairs}
    assert len(found) == len(pairs), "a key comes twice"
    return found


def samples_of(message):
    """Also checks the rules that the protocol's comments give."""
    table = message["dictionary"]
    strings = table["stringTable"]
    assert strings[0] == "" and table["linkTable"][0] == ZERO_LINK
    for name in "mapping", "location", "function", "attribute", "stack":
        assert table[f"{name}Table"][0] == {}
    names = [[strings[table["functionTable"][line["functionIndex"]].get("nameStrindex", 0)]
              for line in location.get("lines", [])] for location in table["locationTable"]]
    for resource in message.get("resourceProfiles", []):
        own = unique([(each["key"], each["value"]) for each in resource["resource"]["attributes"]])
        for profile in resource["scopeProfiles"][0]["profiles"]:
            kind = "/".join(strings[profile["sampleType"][key]]
                            for key in ("typeStrindex", "unitStrindex"))
            for sample in profile["samples"]:
                locations = table["stackTable"][sample["stackIndex"]]["locationIndices"]
                pairs = [table["attributeTable"][i] for i in sample.get("attributeIndices", [])]
                link = table["linkTable"][sample["linkIndex"]] if "linkIndex" in sample else {}
                (value,) = sample["values"]
                yield Sample(
                    ";".join(reversed([name for each in locations for name in names[each]])),
                    int(value), kind, own,
                    unique([(strings[each["keyStrindex"]], each["value"]) for each in pairs]),
                    tuple(base64.b64decode(each).hex() for each in link.values()))


def message_of(samples):
    """As another profiler might write them: 10 ms apart, in a resource each."""
    table = {"stringTable": [""], "mappingTable": [{}], "locationTable": [{}],
             "functionTable": [{}], "linkTable": [{}], "attributeTable": [{}], "stackTable": [{}]}

    def add(name, entry):
        table[f"{name}Table"].append(entry)
        return len(table[f"{name}Table"]) - 1

    def value_type(kind):
        return dict(zip(("typeStrindex", "unitStrindex"),
                        (add("string", word) for word in kind.split("/"))))

    def location(name):
        function = add("function", {"nameStrindex": add("string", name)})
        return add("location", {"lines": [{"functionIndex": function}]})

    def resource(each):
        ids = [base64.b64encode(bytes.fromhex(text)).decode() for text in each.link]
        sample = {
            "stackIndex": add("stack", {
                "locationIndices": [location(name) for name in reversed(each.stack.split(";"))]}),
            "attributeIndices": [
                add("attribute", {"keyStrindex": add("string", key),
                                  "value": {"stringValue": text}})
                for key, text in each.attributes.items()],
            "linkIndex": add("link", dict(zip(("traceId", "spanId"), ids))) if ids else 0,
        } | ({"timestampsUnixNano": [1] * each.value} if each.kind == "samples/count"
             else {"values": [each.value]})
        return {"resource": {"attributes": [{"key": key, "value": {"stringValue": text}}
                                            for key, text in each.resource.items()]},
                "scopeProfiles": [{"profiles": [{
                    "sampleType": value_type(each.kind), "samples": [sample], "period": 10**7,
                    "periodType": value_type("cpu/nanoseconds"), "timeUnixNano": 10**18,
                    "durationNano": 10**10}]}]}

    return {"resourceProfiles": [resource(each) for each in samples], "dictionary": table}


class Collector(Receiver):
    """With `rejects`, its successes are partial."""

    rejects = False

    def answer(self, path, headers, body):
        assert path == "/v1development/profiles", path
        assert headers["Content-Type"] == "application/x-protobuf"
        assert headers["Content-Encoding"] == "gzip"
        if self.status != 200:
            return self.status, b"\x08\x0e\x12\x09come back"
        self.accepted.append(gzip.decompress(body))
        return 200, b"\x0a\x0b\x08\x02\x12\x07too old" if self.rejects else b""

    def samples(self):
        return [each for message in decode(*self.accepted) for each in samples_of(message)]
