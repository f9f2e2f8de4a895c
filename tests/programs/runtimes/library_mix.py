"""library_mix.py SECONDS: work for the standard library's diff, tokenizer and pretty printer."""

import argparse
import difflib
import io
import pprint
import sys
import time
import tokenize
from pathlib import Path

text = Path(argparse.__file__).read_text()
while time.thread_time() < float(sys.argv[1]):
    difflib.SequenceMatcher(None, text[:3000], text[3000:6000]).get_opcodes()
    pprint.pformat([token[:3] for token in tokenize.generate_tokens(io.StringIO(text).readline)])
