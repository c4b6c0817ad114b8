"""`dart submit`: send a job, with dart's code and weights, to a Ray cluster."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

import dart
from dart.errors import DartError, InputError
from dart.models import folder
from dart.settings.base import OnRay, Step
from dart.settings.submit import Submit
from dart.storage import files

# Fixed, so that nothing from the job file reaches a shell.
_ENTRYPOINT = "python -u -m dart run job.yaml"


def run(settings: Submit) -> str:
    shared = tuple(files.join(files.absolute(place), "") for place in settings.shared)
    with TemporaryDirectory() as bundle:
        commands = [_for_cluster(step, shared, Path(bundle)) for step in settings.steps]
        Path(bundle, "job.yaml").write_text(yaml.safe_dump({"commands": commands}))
        shutil.copytree(
            Path(dart.__file__).parent,
            Path(bundle, "dart"),
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        from dart.distributed.submit import submit

        name, status = submit(settings.address, bundle, _ENTRYPOINT)
    if status:
        raise DartError.rebuilt(status, f"the job {name} failed: see its log above")
    return f"The job {name} succeeded."


def _for_cluster(step: Step, shared: tuple[str, ...], bundle: Path) -> dict[str, Any]:
    """The step's settings, with local model folders moved into the bundle."""
    values = step.settings.model_dump(mode="json", exclude_defaults=True)

    def reachable(name: str, place: str) -> str:
        if files.is_remote(place) or files.join(files.absolute(place), "").startswith(shared):
            return files.absolute(place)
        if name != "model":
            raise InputError(
                f"{name}: {place} is a path on this machine, which the cluster cannot see: "
                "use s3://, or name a folder that every node mounts with --shared"
            )
        models = folder.load_all(place)
        for model in models:
            below = model.card.kind if model.card.kind in folder.ANATOMY else ""
            folder.save(str(bundle / "models" / models[0].hash / below), model)
        return f"models/{models[0].hash}"

    def convert(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [convert(name, item) for item in value]
        value = reachable(name, value) if name in step.settings.locations() else value
        return value.replace("$", "$$") if isinstance(value, str) else value

    on_ray = {"ray": "auto"} if isinstance(step.settings, OnRay) else {}
    return (
        {"command": step.command}
        | {name: convert(name, value) for name, value in values.items()}
        | on_ray
    )
