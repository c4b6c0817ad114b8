# One image for the head and all workers. Build from the repository's root:
#   docker build -f cluster/Dockerfile -t dart:0.7.0 .
# torch's wheels carry CUDA, so the host needs only the driver.
FROM python:3.14-slim-trixie

# Ray's launcher and KubeRay's probes use these. g++ serves --compile.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ libgomp1 openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /opt/dart/
COPY dart /opt/dart/dart
COPY jobs /opt/dart/jobs
# Ray's AWS autoscaler needs boto3.
RUN pip install --no-cache-dir -c /opt/dart/constraints.txt "/opt/dart[train]" boto3

# A container cannot see the firmware, by which dart would tell that it has an instance role.
ENV AWS_EC2_METADATA_DISABLED=false \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled: \
    ORT_DISABLE_TELEMETRY=1 \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
