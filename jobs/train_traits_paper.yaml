# The recipe of Engelmann et al. (2022) on the same data. It downloads its backbone.
command: train traits
images: data/odir5k-full
labels: out/odir5k.parquet
out: out/traits-paper
recipe: paper
target: fd_measured
ray: local
credit: ODIR-5K (Li et al., arXiv:2102.07978), model-labelled by dart's vessel model.
