"""
otlp_codec.py decode|encode, for the Python that has opentelemetry-proto: turns a JSON list of
requests in base64 into a list of their messages in JSON, or back.
"""

import base64
import json
import sys

from google.protobuf import json_format
from opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2 import (
    ExportProfilesServiceRequest as Request)


def decode(text):
    request = Request.FromString(base64.b64decode(text))
    size = request.ByteSize()
    request.DiscardUnknownFields()
    assert request.ByteSize() == size, "a field is unknown, or of the wrong type"
    return json_format.MessageToDict(request)


def encode(message):
    return base64.b64encode(json_format.ParseDict(message, Request()).SerializeToString()).decode()


convert = decode if sys.argv[1] == "decode" else encode
json.dump([convert(each) for each in json.load(sys.stdin)], sys.stdout)
