# Makes the shipped trait model, from the labels of measure_photographs.yaml. It needs a GPU.
command: train traits
images: data/photographs
labels: out/labels.parquet
others: data/others
out: out/traits
epochs: 610
batch_size: 192
ray: off
credit: >-
  ODIR-5K (Li et al., arXiv:2102.07978), EyeQ (Fu et al. 2019), the vessel model's training
  photographs and dart's synthetic ones, all model-labelled by dart's vessel model. Other
  pictures: ImageNet (Deng et al. 2009) and HAM10000 (Tschandl et al. 2018). Terms: docs/models.md.
