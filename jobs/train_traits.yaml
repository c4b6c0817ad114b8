# Makes the shipped trait model, from the labels of measure_odir5k.yaml.
command: train traits
images: data/odir5k-full
labels: out/odir5k.parquet
out: out/traits
recipe: fast
epochs: 75
batch_size: 32
compile: true
ray: local
credit: ODIR-5K (Li et al., arXiv:2102.07978), model-labelled by dart's vessel model.
