"""A stand-in for Pyroscope's push route, which applies that server's default validation."""

import gzip
import re
import threading
import time
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def fields(message):
    """A protocol buffer's values, by field number."""
    found, at = defaultdict(list), 0
    while at < len(message):
        key, at = varint(message, at)
        value, at = varint(message, at)
        if key & 7 == 2:
            value, at = message[at:at + value], at + value
        found[key >> 3].append(value)
    return found


def packed(data):
    at = 0
    while at < len(data):
        value, at = varint(data, at)
        yield value


def read_labels(series):
    pairs = [(pair[1][0].decode(), pair[2][0].decode()) for pair in map(fields, series[1])]
    labels = dict(pairs)
    assert len(labels) == len(pairs) <= 30, "too many or duplicate labels"
    assert labels.get("__name__") and labels.get("service_name"), "a required label is missing"
    for name, value in pairs:
        assert re.fullmatch(r"[A-Za-z_]\w{0,1023}", name) and len(value.encode()) <= 2048, name
    return labels


def read_stacks(raw_profile):
    """On-CPU samples by `outermost;...;leaf`."""
    data = gzip.decompress(raw_profile)
    profile = fields(data)
    strings = [text.decode() for text in profile[6]]
    types = [strings[fields(each)[1][0]] for each in profile[1]]
    assert len(data) <= 2 << 20 and len(profile[2]) <= 16000, "the profile is too large"
    assert strings[0] == "" and types and "-" not in "".join(types), "bad strings or types"
    assert -3600 < profile[9][0] / 1e9 - time.time() < 600, "outside the ingestion window"
    # An id of 0 is absent from its message, which fails here.
    names = {each[1][0]: strings[each[2][0]] for each in map(fields, profile[5])}
    locations = {each[1][0]: [names[fields(line)[1][0]] for line in each[4]]
                 for each in map(fields, profile[4])}
    stacks = Counter()
    for sample in map(fields, profile[2]):
        values = list(packed(sample[2][0]))
        assert len(values) == len(types), "sample value length mismatch"
        assert not sample[3], "each sample label would make series of its own"
        frames = [name for each in packed(sample[1][0]) for name in locations[each]]
        stacks[";".join(reversed(frames))] += values[types.index("samples")]
    return stacks


def read_request(body):
    (series,) = map(fields, fields(body)[1])
    (sample,) = map(fields, series[2])
    return read_labels(series), read_stacks(sample[1][0])


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.attempts.append(body)
        self.server.awake.wait()
        status = self.server.status
        try:
            assert self.path == "/push.v1.PusherService/Push", self.path
            assert self.headers["Content-Type"] == "application/proto"
            if status == 200:
                self.server.accepted.append((*read_request(body), self.headers))
        except (AssertionError, LookupError, ValueError) as error:
            self.server.violations.append(repr(error))
            status = 400
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


class StandIn(ThreadingHTTPServer):
    """Refuses connections until `serve()`. Set `status` to fail, and clear `awake` to stall."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.status, self.awake = 200, threading.Event()
        self.awake.set()
        self.attempts, self.accepted, self.violations = [], [], []

    def serve(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def handle_error(self, *arguments):
        """The daemon hangs up on a server that stalls."""

    def stacks(self, process):
        return sum((stacks for labels, stacks, _ in self.accepted if labels["process"] == process),
                   Counter())
