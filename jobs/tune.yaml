# Cross-validates three feature sets on a cohort that exists.
command: tune
cohort: s3://my-bucket/dart/cohort
scores: s3://my-bucket/dart/scores.parquet
out: s3://my-bucket/dart/study
features: [embedding+traits, embedding, traits]
trials: 40
