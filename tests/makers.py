"""A loopback server laid out as UCSC's and gnomAD's are, and made-up 2bit files for it to serve.

with makers_server() as makers:
    makers.put_genome("GRCh38", full_length_genome("GRCh38", {("chr2", 165_342_000): "ACGT..."}))
    with serving(store, **makers.environment) as (link, _):  # in this process: makers.use(monkeypatch)
"""

import hashlib
import re
import struct
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from conatlas.pipeline.datasets.fetch import OFFERS, fetch
from conatlas.pipeline.datasets.human_genomes import CHROMOSOME_LENGTHS

TWO_BITS = bytes(max("TCAG".find(chr(code).upper()), 0) if code < 128 else 0 for code in range(256))


def packed(text):
    codes = np.frombuffer((text + "T" * (-len(text) % 4)).encode().translate(TWO_BITS), np.uint8)
    return (codes[0::4] << 6 | codes[1::4] << 4 | codes[2::4] << 2 | codes[3::4]).tobytes()


def record_head(length, unknown, repeats=(), order="<"):
    """What precedes a sequence's bases. `unknown` and `repeats` are lists of (start, end)."""
    words = [length]
    for blocks in (unknown, repeats):
        words += [len(blocks), *(start for start, _ in blocks), *(end - start for start, end in blocks)]
    return np.array([*words, 0], f"{order}u4").tobytes()


def file_head(record_sizes, order="<"):
    """The header and the index, for records that follow them in this order."""
    head = struct.pack(f"{order}4I", 0x1A412743, 0, len(record_sizes), 0)
    offset = len(head) + sum(5 + len(name) for name in record_sizes)
    for name, size in record_sizes.items():
        head += bytes([len(name)]) + name.encode() + struct.pack(f"{order}I", offset)
        offset += size
    return head


def twobit(sequences, order="<"):
    """A 2bit file of a dict of texts, in which N is unknown and lower case is a repeat."""
    records = {}
    for name, text in sequences.items():
        unknown = [run.span() for run in re.finditer("[Nn]+", text)]
        repeats = [run.span() for run in re.finditer("[a-z]+", text)]
        records[name] = record_head(len(text), unknown, repeats, order) + packed(text)
    return file_head({name: len(record) for name, record in records.items()}, order) + b"".join(records.values())


def full_length_genome(build, stretches):
    """A 2bit file with the build's true lengths, and only N but for `stretches`: {(chrom, start from 0): text}.

    2bit spends bytes on N too. Here the chromosomes' bases lie over one another, so that it takes 62 MB and not 780.
    """
    lengths = CHROMOSOME_LENGTHS[build]
    heads = {}
    for chrom, length in lengths.items():
        spans = sorted((start, start + len(text)) for (on, start), text in stretches.items() if on == chrom)
        edges = [0, *(edge for span in spans for edge in span), length]
        heads[chrom] = record_head(length, list(zip(edges[::2], edges[1::2], strict=True)))
    data = bytearray(file_head({chrom: len(head) for chrom, head in heads.items()}))
    first_byte = {}
    for chrom, head in heads.items():
        data += head
        first_byte[chrom] = len(data)
    taken = len(data)
    data += bytes(max(lengths.values()) // 4 + 1)
    places = {first_byte[chrom] + start // 4: "T" * (start % 4) + text for (chrom, start), text in stretches.items()}
    for place, text in sorted(places.items()):
        assert place >= taken, "two stretches would share bytes: move or join them"
        bases = packed(text)
        taken = place + len(bases)
        data[place:taken] = bases
    return bytes(data)


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        data, _, _ = self.server.files.get(self.path[1:], (None, "", {}))
        self.send_response(404 if data is None else 200)
        self.send_header("Content-Length", str(len(data or b"")))
        self.end_headers()

    def do_GET(self):
        server, location = self.server, self.path[1:]
        if location not in server.files:
            self.send_error(404)
            return
        data, tag, headers = server.files[location]
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        is_same = self.headers.get("If-Range") == tag or not server.heeds_if_range
        start = int(asked[1]) if asked and is_same and server.heeds_range else 0
        if start >= len(data) > 0:
            self.send_error(416)
            return
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
        for name, value in {"Content-Length": len(data) - start, "ETag": tag, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):
            if location.endswith("md5sum.txt"):
                self.wfile.write(data)
            else:
                server.starts.append(start)
                server.sent.append((location.rpartition("/")[2], start))
                self.send_body(memoryview(data)[start:], location)

    def send_body(self, body, location):
        server = self.server
        if server.breaks:
            body = body[: server.breaks.pop(0)]
        elif server.pause_after and location.endswith(server.pause_in):
            self.wfile.write(body[: server.pause_after])
            body, server.pause_after = body[server.pause_after :], 0
            server.go_on.wait()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Makers(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {}
        self.starts = []  # the first byte of each answer, but for md5sum.txt
        self.sent = []  # the same, each with its file's name
        self.breaks = []  # the next answers end after so many bytes
        self.pause_after = 0  # the next answer waits after so many bytes, until `go_on` is set
        self.pause_in = ""  # and only an answer with this file
        self.go_on = threading.Event()
        self.heeds_range = True
        self.heeds_if_range = True
        self.environment = {"CONATLAS_MAKERS_URL": f"http://127.0.0.1:{self.server_port}", "no_proxy": "127.0.0.1"}

    def use(self, monkeypatch):
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def put(self, location, data, headers=()):
        """Serve `data` at a host and path. Returns its MD5."""
        md5 = hashlib.md5(data).hexdigest()
        self.files[location] = (data, f'"{md5[:12]}"', dict(headers))
        return md5

    def put_folder(self, folder, files):
        """Serve the files, by their names, and an md5sum.txt of them."""
        listed = "".join(f"{self.put(f'{folder}/{name}', data)}  {name}\n" for name, data in files.items())
        self.put(f"{folder}/md5sum.txt", listed.encode())

    def put_genome(self, build, data, md5=None):
        file = OFFERS[build].recipe.file
        true_md5 = self.put(file.location, data)
        listed = f"{'0' * 32}  {file.name}.bpt\n{md5 or true_md5}  {file.name}\n"
        self.put(f"{file.folder}/md5sum.txt", listed.encode())


@contextmanager
def makers_server():
    with Makers() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.go_on.set()
            server.shutdown()


def add_hg38_model(store, mirror):
    """The published model alone, from a mirror that has no alignment, so that no later fetch needs to download it."""
    report = fetch(store, mirror, lambda *_: None, names=["hg38-100way"])
    assert "hg38-100way-2018" in report.added
    assert f"Copy https://{OFFERS['hg38-100way'].alignment.location}" in report.problems()[0]
