"""Which files are tables, by their names."""

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TEXT = (".csv", ".tsv", ".tab", ".txt")
TABLES = (
    *(text + packing for text in _TEXT for packing in ("", ".gz", ".bz2", ".xz")),
    *(".parquet", ".dta", *WORKBOOKS),
)
ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".7z", ".rar", ".zst")
