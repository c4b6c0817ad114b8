"""Run a command on a cluster through the Ray Jobs API."""

import logging
import os
import re
import sys
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import ray
import requests
from ray.job_submission import JobStatus, JobSubmissionClient

from dart.errors import DartError, InputError

log = logging.getLogger(__name__)
_POLL_SECONDS = 1
_PATIENCE_SECONDS = 300  # for a tunnel that drops while the job goes on


def submit(address: str, folder: str, entrypoint: str) -> tuple[str, int]:
    """Upload the folder, run the command there and copy its log. Gives its name and exit status."""
    for library in "ray.dashboard.modules.dashboard_sdk", "ray._private.runtime_env.packaging":
        logging.getLogger(library).setLevel(logging.ERROR)
    client = _client(address)
    name = client.submit_job(entrypoint=entrypoint, runtime_env={"working_dir": folder})
    log.info("Submitted the job %s.", name)
    try:
        return name, _follow(client, name)
    except KeyboardInterrupt:
        client.stop_job(name)  # the cluster is paid by the minute
        raise


def _client(address: str) -> JobSubmissionClient:
    shown = re.sub(r"//[^/]*@", "//", address)
    # Ray would let these variables overrule the address that the user typed.
    others = {
        k: v for k, v in os.environ.items() if k not in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS")
    }
    try:
        with mock.patch.dict(os.environ, others, clear=True):
            try:
                client = JobSubmissionClient(address)
            except ray.exceptions.AuthenticationError:  # Ray wants a token even where none is asked
                client = JobSubmissionClient(address, headers={"Authorization": ""})
    except ray.exceptions.AuthenticationError:
        raise InputError(
            f"{shown} refused the token: set RAY_AUTH_TOKEN to the cluster's"
        ) from None
    except OSError, RuntimeError, KeyError, ValueError:
        raise InputError(f"no Ray dashboard answers at {shown}: is its tunnel open?") from None
    theirs = str(client._server_ray_version)
    if theirs.split(".")[:2] != ray.__version__.split(".")[:2]:
        raise InputError(
            f"version mismatch: the cluster runs Ray {theirs}, and dart needs {ray.__version__}"
        )
    return client


def _follow(client: JobSubmissionClient, name: str) -> int:
    shown = 0
    while True:
        info = _patiently(client.get_job_info, name)
        text = _patiently(client.get_job_logs, name)
        sys.stdout.write(text[shown:])
        sys.stdout.flush()
        shown = len(text)
        if info.status == JobStatus.SUCCEEDED:
            return 0
        if info.status.is_terminal():
            if not info.driver_exit_code:
                log.info("%s", info.message)
            return info.driver_exit_code or 1
        time.sleep(_POLL_SECONDS)


def _patiently(ask: Callable[[str], Any], name: str) -> Any:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            return ask(name)
        except requests.RequestException, RuntimeError:
            time.sleep(_POLL_SECONDS)
    raise DartError(f"lost contact with the cluster, where the job {name} may still be running")
