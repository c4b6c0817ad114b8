# The whole stroke study, from photographs and a UK Biobank export to the report.
images: s3://my-bucket/photographs
table: s3://my-bucket/participants.csv
out: s3://my-bucket/dart
exclude: ""
when: past
until: ""
names: ""
device: auto
trials: 20
commands:
  - command: score
    images: ${images}
    out: ${out}/scores.parquet
    names: ${names}
    add: [measured, embedding]
    exclude: ${exclude}
    device: ${device}
  - command: cohort
    table: ${table}
    scores: ${out}/scores.parquet
    out: ${out}/cohort
    when: ${when}
    until: ${until}
    exclude: ${exclude}
  - command: tune
    cohort: ${out}/cohort
    scores: ${out}/scores.parquet
    out: ${out}/study
    trials: ${trials}
    exclude: ${exclude}
