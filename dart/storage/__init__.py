"""Local and S3 files, locks, and which files dart may replace."""
