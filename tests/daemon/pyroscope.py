"""A stand-in for Pyroscope's /ingest, on loopback. It refuses all that the real handler would."""
import collections
import gzip
import http.server
import re
import ssl
import threading
import urllib.parse

from recording_file import Cursor

Push = collections.namedtuple("Push", "service labels start end headers body")


def fields_of(message):
    fields = collections.defaultdict(list)
    while message:
        key = message.number()
        assert key & 7 in (0, 2)
        fields[key >> 3].append(message.part() if key & 7 else message.number())
    return fields


def check_profile(body):
    """Every reference must lead somewhere, and sample labels would each make a series."""
    profile = fields_of(Cursor(gzip.decompress(body)))
    strings = [part.data.decode() for part in profile[6]]
    kinds = [[strings[kind[part][0]] for part in (1, 2)] for kind in map(fields_of, profile[1])]
    assert strings[0] == "" and kinds == [["samples", "count"], ["cpu", "nanoseconds"]]
    assert profile[9] and profile[11] and profile[12]
    mappings, functions = ({fields_of(part)[1][0] for part in profile[key]} for key in (3, 5))
    locations = {location[1][0]: location for location in map(fields_of, profile[4])}
    for location in locations.values():
        assert set(location[2]) <= mappings
        assert {fields_of(line)[1][0] for line in location[4]} <= functions
    for sample in map(fields_of, profile[2]):
        assert set(sample[1][0].all(Cursor.number)) <= locations.keys()
        assert len(sample[2][0].all(Cursor.number)) == 2 and not sample[3]


def read_push(path, headers, body):
    address = urllib.parse.urlsplit(path)
    query = dict(urllib.parse.parse_qsl(address.query, strict_parsing=True))
    service, labels = re.fullmatch(r"([\w.-]+)\{(.*)\}", query["name"], re.A).groups()
    labels = dict(re.fullmatch(r"(?a)(\w+)=([^{}]+)", pair).groups() for pair in labels.split(","))
    assert address.path == "/ingest" and query["format"] == "pprof"
    assert 10**9 < int(query["from"]) < int(query["until"])
    check_profile(body)
    return Push(service, labels, int(query["from"]), int(query["until"]), headers, body)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            push = read_push(self.path, self.headers, body)
            status = server.answer(push)
        except (AssertionError, AttributeError, LookupError, ValueError) as error:
            server.malformed.append(repr(error))
            status = 400
        if status == 200:
            server.accepted.append(push)
        if status:
            self.send_response(status)
            self.send_header("Retry-After", "1")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(b"because\x1b[2J\n")

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    """answer gives each push's status, or None for no answer. It listens from start() on."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.accepted, self.malformed, self.answer = [], [], lambda push: 200
        self.thread = None

    def start(self, certificate=None):
        self.server_activate()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http", "https")
        self.thread = threading.Thread(target=self.serve_forever, args=(0.05,))
        self.thread.start()

    def end(self):
        if self.thread:
            self.shutdown()
        self.server_close()
