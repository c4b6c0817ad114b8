# Makes the labels of the shipped trait model. docs/training.md describes the data.
command: score
images: data/odir5k-full
out: out/odir5k.parquet
add: [measured, embedding]
