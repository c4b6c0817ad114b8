# Makes the labels of the shipped trait model. docs/training.md describes the data.
command: score
images: data/photographs
out: out/labels.parquet
add: measured
