"""What earlier releases stored must still open. These files are never rewritten."""

from pathlib import Path

import pytest

from dart.scoring.output import recorded_provenance
from dart.storage.tables import read_table


def test_a_score_table_of_format_1():
    table = read_table(str(Path(__file__).with_name("scores_v1.parquet")), "path")
    record = recorded_provenance(table.metadata)
    assert record["format_version"] == 1
    assert [entry["model"] for entry in record["weights"]] == ["traits", "vessels"]
    assert table.text("participant") == ["007", "007", "008"]
    assert table.text("status") == ["ok", "ok", "ungradable"]
    assert table.numbers("fd_measured")[:2] == pytest.approx([1.43535, 1.39444], abs=1e-5)
