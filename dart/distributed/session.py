"""Join a Ray cluster, or start a private one that stays on this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import ray
import ray.data
from ray._private import ray_constants
from ray._private.node import Node

from dart.errors import InputError
from dart.resources import cores

_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def connected(address: str, gpus: int) -> Iterator[None]:
    """`address` may be 'local'. A program that already runs Ray keeps its own connection."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            # Under `uv run`, Ray would upload the working directory, photographs included.
            with mock.patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False):
                # Ray Data makes Ray's core print an error about actor arguments on every run.
                stack.enter_context(mock.patch.dict(os.environ))
                os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
                stack.callback(ray.shutdown)
                if address == "local":
                    _start_private(stack)
                else:
                    _join(address)
        # A cluster may still grow, but on one machine Ray would wait for ever.
        if address == "local" and (found := int(ray.cluster_resources().get("GPU", 0))) < gpus:
            raise InputError(f"the device is cuda, but Ray finds {found} of the {gpus} GPUs needed")
        stack.enter_context(_quiet_data())
        yield


def _join(address: str) -> None:
    try:
        ray.init(address, **_QUIET)
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise InputError(f"cannot join the Ray cluster at {address}: {error}") from error


def _start_private(stack: ExitStack) -> None:
    environment = {
        # Bind to loopback. Otherwise Ray finds its address from the route to 8.8.8.8.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_worker_niceness": "0",
        # By default an idle worker lives a second, and its successor repeats every import.
        "RAY_idle_worker_killing_time_threshold_ms": "120000",
        "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    }
    if os.path.exists("/sys/class/net/lo"):
        environment["GLOO_SOCKET_IFNAME"] = "lo"
    stack.enter_context(mock.patch.dict(os.environ, environment))
    stack.enter_context(mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
    # Without a dashboard, that process only runs usage statistics, and probes three clouds'
    # metadata addresses even when they are off. Ray has no switch for it.
    with mock.patch.object(Node, "start_api_server"):
        ray.init("local", num_cpus=cores(), include_dashboard=False, **_QUIET)


@contextmanager
def _quiet_data() -> Iterator[None]:
    """dart shows its own progress, and Ray's advice on tuning is not for its users."""
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    log = logging.getLogger("ray.data")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with ray.data.DataContext.current(context):
            yield
    finally:
        log.setLevel(level)
