# The recipe of Engelmann et al. (2022) on the same data. It downloads its backbone.
command: train traits
images: data/photographs
labels: out/labels.parquet
out: out/traits-paper
recipe: paper
target: fd_measured
credit: The photographs of train_traits.yaml, model-labelled by dart's vessel model.
