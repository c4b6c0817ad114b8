import json
import shutil

import pytest

import dart
from dart.models.folder import SHIPPED


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED / "traits", tmp_path / "model")


def test_a_damaged_file_is_refused(copy, retina):
    (copy / "model.onnx").write_bytes(b"other")
    with pytest.raises(ValueError, match="damaged"):
        dart.score(retina, model=copy)


def test_a_newer_format_is_refused(copy, retina):
    (copy / "card.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ValueError, match="newer dart"):
        dart.score(retina, model=copy)


def test_two_models_cannot_share_a_column(copy, retina):
    with pytest.raises(ValueError, match="both write"):
        dart.score(retina, model=[copy, copy])
