"""Objects come whole, by the short route or by the full client."""

import http.server
import threading

import pytest
import s3fs
from hypothesis import given
from hypothesis import strategies as st

from dart.errors import InputError
from dart.resources import in_threads
from dart.storage import files
from dart.storage.s3 import S3Store


@pytest.fixture
def full_reads(monkeypatch):
    paths, real = [], s3fs.S3FileSystem._call_s3

    async def counted(self, method, *arguments, **options):
        paths.extend([options["Key"]] if method == "get_object" else [])
        return await real(self, method, *arguments, **options)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", counted)
    return paths


def test_only_the_first_object_needs_the_full_client(s3, full_reads):
    store = S3Store()

    @given(st.text("aZ0 +%&=#?~'(),;@$é眼", max_size=12), st.binary(max_size=20))
    def check(name, data):
        s3.client.pipe_file(f"eyes/names/é [{name}].jpg", data)
        assert store.read(f"s3://eyes/names/é [{name}].jpg") == data

    check()
    assert len(full_reads) == 1
    with pytest.raises(InputError, match="no such bucket or object"):
        store.read("s3://eyes/names/absent.jpg")


def test_threads_share_one_client(s3):
    files._s3.cache_clear()
    assert len(set(in_threads(files.store, ["s3://eyes"] * 16, threads=16))) == 1


def test_an_answer_cut_short_or_refused_is_asked_for_again(s3, full_reads, monkeypatch):
    answers = [(200, 5), (200, 5), (200, 2), (200, 5), (503, 5), (200, 5), (200, 5)]

    class Store(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, sent = answers.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", "5")
            self.end_headers()
            self.wfile.write((b"whole" if status == 200 else b"error")[:sent])

    with http.server.HTTPServer(("127.0.0.1", 0), Store) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        store = S3Store()
        assert [store.read(f"s3://eyes/{n}") for n in range(5)] == [b"whole"] * 5
        server.shutdown()
    assert full_reads == ["0", "2", "3"]
