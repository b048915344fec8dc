"""Parses and compresses until it is killed: half of the mixed job."""
import argparse
import ast
import json
import pathlib
import zlib

source = pathlib.Path(argparse.__file__).read_text()
while True:
    text = json.dumps([ast.dump(node) for node in ast.parse(source).body])
    zlib.decompress(zlib.compress(text.encode()))
    json.loads(text)
