# Scores a bucket. On a cluster, `device: cuda` asks for GPU nodes; `auto` uses those already there.
command: score
images: s3://my-bucket/photographs
out: s3://my-bucket/dart/scores.parquet
add: [measured, embedding]
device: auto
