"""Settings for sending a job to a cluster."""

from pydantic import Field

from dart.settings.base import Locations, Settings, Step


class Submit(Settings):
    """Run a job file on a Ray cluster, with this copy of dart, and follow its log."""

    steps: tuple[Step, ...]
    address: str = Field(
        pattern="^https?://", description="the dashboard, such as http://127.0.0.1:8265"
    )
    shared: Locations = Field((), description="a folder that every node mounts at the same path")
