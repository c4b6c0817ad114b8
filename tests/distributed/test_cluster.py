"""Jobs on a real autoscaling cluster, with a real S3 server, while things fail."""

import http.server
import json
import os
import shutil
import subprocess
import threading
import time
from collections import Counter

import psutil
import pyarrow.parquet as pq
import pytest
import requests

import dart
from cluster.local import RAY_PORT, answers, ray_cluster
from dart.models.folder import SHIPPED
from tests.support import DART, ROOT, rows

JOB = ROOT / "jobs/score.yaml"


class Cluster:
    def __init__(self, reach):
        self.address, self.environment = reach["DASHBOARD"], os.environ | reach

    def alive(self, what):
        headers = {"Authorization": f"Bearer {self.environment['RAY_AUTH_TOKEN']}"}
        answer = requests.get(f"{self.address}/api/v0/{what}", headers=headers, timeout=30).json()
        return [one for one in answer["data"]["result"]["result"] if one["state"] == "ALIVE"]

    def scorers(self):
        return [
            psutil.Process(one["pid"])
            for one in self.alive("actors")
            if "_Actor" in one["class_name"] and psutil.pid_exists(one["pid"])
        ]

    def submit(self, *settings, **environment):
        arguments = [*DART, "submit", JOB, "--address", self.address, "add=", *settings]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(arguments, env=self.environment | environment, **output)


@pytest.fixture(scope="module")
def cluster(s3):
    if answers(RAY_PORT):
        pytest.skip(f"port {RAY_PORT} is in use")
    with ray_cluster(s3.server.environment, workers=2, idle_seconds=4) as reach:
        yield Cluster(reach)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return value


def test_a_job_outlives_an_actor_a_node_and_the_store(cluster, s3, many, tmp_path):
    s3.client.put(f"{many}/", "eyes/cluster", recursive=True)
    pq.write_table(dart.score(many), tmp_path / "expected.parquet")
    model = shutil.copytree(SHIPPED / "traits", tmp_path / "only here")
    assert len(cluster.alive("nodes")) == 1

    def parts():
        return [
            path for path in s3.client.find("eyes/out.parquet.parts") if path.endswith(".parquet")
        ]

    def after_progress():
        done = len(parts())
        wait_for(lambda: len(parts()) > done)
        return wait_for(cluster.scorers)[0]

    with cluster.submit(
        "images=s3://eyes/cluster", "out=s3://eyes/out.parquet", f"model={model}"
    ) as job:
        try:
            after_progress().kill()
            assert len(cluster.alive("nodes")) > 1
            node = after_progress().parent()
            assert node.name() == "raylet"
            node.kill()
            if s3.server.is_minio:
                after_progress()
                s3.server.kill()
                time.sleep(10)
                s3.server.start()
            assert job.poll() is None
            said = job.communicate(timeout=200)[0]
        finally:
            job.kill()
    assert job.returncode == 0, said
    assert "2,100 images: 1,800 ok" in said
    s3.client.get_file("eyes/out.parquet", str(tmp_path / "s.parquet"))
    assert rows(tmp_path / "s.parquet", "s3://eyes/cluster") == rows(
        tmp_path / "expected.parquet", many
    )
    keys = Counter(
        key
        for part in parts()
        for key in pq.read_table(part, filesystem=s3.client)["__key__"].to_pylist()
    )
    assert keys.total() - len(keys) < len(keys) / 4
    wait_for(lambda: len(cluster.alive("nodes")) == 1)


def test_the_jobs_exit_status_and_message_come_back(cluster):
    job = cluster.submit("images=s3://eyes/$(absent)", "out=s3://eyes/none.csv")
    assert "s3://eyes/$(absent): no such file or folder" in job.communicate()[0]
    assert job.returncode == 2


def test_a_wrong_token_is_named_and_not_shown(cluster):
    job = cluster.submit(RAY_AUTH_TOKEN="wrong-token")
    said = job.communicate()[0]
    assert (job.returncode, "refused the token" in said, "wrong-token" in said) == (2, True, False)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["imgaes=s3://a/b"], "imgaes: no such setting"),
        (["images=photographs"], "images: photographs is a path on this machine"),
        (["out=/mnt/other/s.csv", "--shared", "/mnt/o"], "out: /mnt/other/s.csv is a path"),
        ([], "version mismatch: the cluster runs Ray 2.9.0"),
        (["out=/mnt/o/s.csv", "--shared", "/mnt/o"], "version mismatch"),
    ],
)
def test_a_faulty_job_fails_before_it_starts(cli, settings, cause):
    asked = []

    class OldDashboard(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"ray_version": "2.9.0"}).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), OldDashboard) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        assert cause in cli("submit", JOB, "--address", address, *settings, status=2)
        server.shutdown()
    assert set(asked) <= {"/api/version"}
