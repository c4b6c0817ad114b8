"""Local and S3 files, and the tables in them."""
