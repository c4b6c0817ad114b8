import numpy as np

from dart.metrics import pearson
from dart.storage.tables import read_table


def test_fd_follows_the_drawn_branching(cli, tmp_path):
    said = cli("demo", tmp_path, "--count", "10")
    scores = read_table(str(tmp_path / "scores.csv"), "path")
    assert scores.text("status") == ["ok"] * 11
    assert pearson(scores.numbers("fd")[:10], np.arange(10)) > 0.8
    assert said.splitlines()[-1].endswith("scores.csv")


def test_a_folder_in_use_is_left_alone(cli, folder):
    assert "holds other files" in cli("demo", folder, status=2)
