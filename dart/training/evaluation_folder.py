"""What the evaluations of models do with their output folder."""

from typing import Any

from dart.models.folder import Model
from dart.settings.models import Evaluation
from dart.storage import files
from dart.storage.outputs import Outputs

FORMAT_VERSION = 1


class EvaluationFolder:
    """The figures, and one more file at `path`."""

    def __init__(self, settings: Evaluation, model: Model, name: str, data: object) -> None:
        self._outputs = Outputs(settings.out, True, settings.inputs(), settings.overwrite)
        self._paths = [files.join(self._outputs.out, one) for one in (name, "metrics.json")]
        self.path, self._is_withdrawing = self._paths[0], bool(getattr(settings, "exclude", ()))
        self._header = {
            "format_version": FORMAT_VERSION,
            "weights": model.hash,
            "split": settings.split,
        }
        options = settings.model_dump(mode="json", exclude={"overwrite", *settings.locations()})
        self._outputs.claim(self._paths, options, [model.hash, data], self._is_withdrawing)

    def write(self, contents: bytes, figures: dict[str, Any]) -> None:
        both = contents, files.as_json(self._header | figures)
        self._outputs.write(dict(zip(self._paths, both, strict=True)))
        if self._is_withdrawing:
            self._outputs.erase_traces(self._paths)
