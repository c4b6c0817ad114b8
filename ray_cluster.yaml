# A Ray cluster on AWS. docs/clusters.md leads through it: replace ACCOUNT and AMI first.
cluster_name: dart
max_workers: 10
upscaling_speed: 2.0
idle_timeout_minutes: 2

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false  # a stopped node's disk could hold photographs, and is billed
auth:
  ssh_user: ubuntu

docker:
  image: ACCOUNT.dkr.ecr.us-east-1.amazonaws.com/dart:0.7.0
  container_name: dart
  pull_before_run: true
initialization_commands:
  - >-
    aws ecr get-login-password --region us-east-1 |
    docker login --username AWS --password-stdin ACCOUNT.dkr.ecr.us-east-1.amazonaws.com

head_node_type: head
available_node_types:
  # On demand, since it holds the driver. It offers no CPU, so no scoring competes with that.
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m7i.xlarge
      IamInstanceProfile: {Name: dart-head}
      ImageId: &image AMI
      MetadataOptions: &metadata {HttpTokens: required}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 120, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}
  # Spot is safe for workers: a lost node costs seconds of scoring, or a minute of training.
  cpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 16}
    node_config:
      InstanceType: c7a.4xlarge
      IamInstanceProfile: {Name: dart-worker}
      InstanceMarketOptions: {MarketType: spot}
      ImageId: *image
      MetadataOptions: *metadata
      BlockDeviceMappings: *disk
  # It offers no CPU either. If it did, Ray would start it for CPU work once the others were full.
  gpu:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 0, GPU: 1}
    node_config:
      InstanceType: g6.xlarge
      IamInstanceProfile: {Name: dart-worker}
      InstanceMarketOptions: {MarketType: spot}
      ImageId: *image
      MetadataOptions: *metadata
      BlockDeviceMappings: *disk

# Left out, these would install a nightly Ray and open the dashboard on every interface.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --object-manager-port=8076
    --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
    --disable-usage-stats
