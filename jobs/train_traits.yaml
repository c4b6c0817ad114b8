# Makes the shipped trait model. docs/training.md describes the data.
# Two rounds, since the first one's quality chooses the good photographs for the second.
out: out
start: ""
credit: >-
  Photographs, model-labelled by dart's measuring models: ODIR-5K, DeepDRiD, HYGD, EyePACS, IDRiD,
  PALM, ORDS, the vessel model's training photographs and dart's synthetic ones. Human grades:
  DeepDRiD (Liu et al. 2022) and EyeQ (Fu et al. 2019). Other pictures: ImageNet, RAVIR and
  AV-WIDE. Citations and terms: docs/models.md.
commands:
  - command: score
    images: data/photographs.csv
    out: ${out}/first_labels.parquet
    add: measured
  - command: train traits
    images: data/photographs.csv
    labels: ${out}/first_labels.parquet
    grades: data/grades.csv
    others: data/others
    start: ${start}
    out: ${out}/first
    epochs: 3
    compile: true
    ray: off
  - command: score
    images: data/photographs.csv
    out: ${out}/labels.parquet
    add: measured
    model: ${out}/first
  - command: train traits
    images: data/photographs.csv
    labels: ${out}/labels.parquet
    grades: data/grades.csv
    others: data/others
    start: ${out}/first
    out: ${out}/traits
    epochs: 33
    batch_size: 64
    least_r2: 0.6
    compile: true
    ray: off
    credit: ${credit}
