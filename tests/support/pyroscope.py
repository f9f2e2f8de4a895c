"""A stand-in for Pyroscope 2's push route, with that server's default limits and its delay."""

import gzip
import re
import threading
import time
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

RATE_BYTES, BURST_BYTES = 4 << 20, 2 << 20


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


def check_labels(pairs):
    labels = dict(pairs)
    assert len(labels) == len(pairs) <= 30, "too many or duplicate labels"
    for name, value in pairs:
        assert re.fullmatch(r"[A-Za-z_]\w{0,1023}", name, re.ASCII), name
        assert len(value.encode()) <= 2048, name
    return labels


class Pprof(NamedTuple):
    time_ns: int
    plain_bytes: int
    period_type: str
    samples: list  # of (`outermost;...;leaf`, {sample type: value}, {label: text})

    def stacks(self, kind="samples"):
        found = Counter()
        for stack, values, _ in self.samples:
            found[stack] += values.get(kind, 0)
        return +found


def read_pprof(raw_profile):
    data = gzip.decompress(raw_profile)
    profile = fields(data)
    strings = [text.decode() for text in profile[6]]
    types = [strings[fields(each)[1][0]] for each in profile[1]]
    assert len(data) <= BURST_BYTES and len(profile[2]) <= 16000, "the profile is too large"
    assert strings[0] == "" and types and "-" not in "".join(types), "bad strings or types"
    assert -3600 < profile[9][0] / 1e9 - time.time() < 600, "outside the ingestion window"
    # An id of 0 is absent from its message, which fails here.
    names = {each[1][0]: strings[sum(each[2])] for each in map(fields, profile[5])}
    locations = {each[1][0]: [names[fields(line)[1][0]] for line in each[4]]
                 for each in map(fields, profile[4])}
    samples = []
    for sample in map(fields, profile[2]):
        values = list(packed(sample[2][0]))
        assert len(values) == len(types), "sample value length mismatch"
        labels = check_labels({strings[each[1][0]]: strings[each[2][0]]
                               for each in map(fields, sample[3]) if each[2]}.items())
        frames = [name for each in packed(sample[1][0]) for name in locations[each]]
        samples.append((";".join(reversed(frames)), dict(zip(types, values)), labels))
    return Pprof(profile[9][0], len(data), strings[fields(profile[11][0])[1][0]], samples)


def read_request(body):
    """The labels and the profile of each series."""
    for series in map(fields, fields(body)[1]):
        labels = check_labels([(pair[1][0].decode(), pair[2][0].decode())
                               for pair in map(fields, series[1])])
        assert labels.get("__name__") and labels.get("service_name"), "a required label is missing"
        (sample,) = map(fields, series[2])
        profile = read_pprof(sample[1][0])
        assert all(own.keys() <= {"span_id"} for _, _, own in profile.samples), \
            "each other label of a sample would make series of its own"
        yield labels, profile


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.attempts.append(body)
        self.server.awake.wait()
        try:
            status, answer = self.server.answer(self.path, self.headers, body)
        except (AssertionError, LookupError, ValueError) as error:
            self.server.violations.append(repr(error))
            status, answer = 400, b""
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *arguments):
        pass


class Receiver(ThreadingHTTPServer):
    """Refuses connections until `serve()`. Set `status` to fail, and clear `awake` to stall."""

    request_queue_size = 64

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

    def __exit__(self, *arguments):
        self.awake.set()
        self.server_close()
        assert not self.violations


class StandIn(Receiver):
    """
    Each series of a request is taken or refused by itself, and the answer does not say which.
    `refused` has a status for some values of the label `process`. Of a series' profiles that have
    one time, only the first stays, and the rest count as `copies`.
    """

    def __init__(self, flush_s=0):
        super().__init__()
        self.flush_s, self.refused, self.authorization = flush_s, {}, None
        self.lock, self.seen, self.copies = threading.Lock(), set(), 0
        self.allowance, self.allowance_time = BURST_BYTES, time.monotonic()

    def answer(self, path, headers, body):
        assert path == "/push.v1.PusherService/Push", path
        assert headers["Content-Type"] == "application/proto"
        if self.authorization and headers["Authorization"] != self.authorization:
            return 401, b""
        if self.status != 200:
            return self.status, b""
        statuses = [self.take(*series, headers) for series in read_request(body)]
        if self.flush_s and 200 in statuses:
            time.sleep(self.flush_s - time.monotonic() % self.flush_s)
        return max(statuses), b"" if max(statuses) == 200 else b'{"message": "limit reached"}'

    def take(self, labels, profile, headers):
        with self.lock:
            now = time.monotonic()
            self.allowance = min(self.allowance + (now - self.allowance_time) * RATE_BYTES,
                                 BURST_BYTES)
            self.allowance_time = now
            if profile.plain_bytes > self.allowance:
                return 429
            self.allowance -= profile.plain_bytes
            if labels["process"] in self.refused:
                return self.refused[labels["process"]]
            # The server makes a series of each sample type.
            types = frozenset(kind for _, values, _ in profile.samples for kind in values)
            identity = frozenset(labels.items()), types, profile.time_ns
            self.copies += identity in self.seen
            if identity not in self.seen:
                self.accepted.append((labels, profile, headers))
            self.seen.add(identity)
            return 200

    def stacks(self, process, kind="samples"):
        return sum((profile.stacks(kind) for labels, profile, _ in self.accepted
                    if labels["process"] == process), Counter())

    def totals(self):
        """Samples on a CPU, by the label `process`."""
        found = Counter()
        for labels, profile, _ in list(self.accepted):
            found[labels["process"]] += profile.stacks().total()
        return found
