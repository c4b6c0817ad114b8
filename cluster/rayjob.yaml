# The whole study as a KubeRay job, whose cluster goes away when it ends. Set the image and the
# paths, and give the service account `dart` access to the bucket. No service is exposed.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: dart-study
spec:
  entrypoint: >-
    env RAY_ADDRESS=auto dart run /opt/dart/jobs/study.yaml device=cuda
    images=s3://my-bucket/photographs table=s3://my-bucket/participants.csv out=s3://my-bucket/dart
  backoffLimit: 2  # a rerun resumes
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}  # or KubeRay gives the head no token, and it does not start
    enableInTreeAutoscaling: true
    autoscalerOptions:
      idleTimeoutSeconds: 120
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          serviceAccountName: dart
          containers:
            - name: head
              image: &image dart:0.7.0
              resources:
                requests: &head {cpu: "3", memory: 12Gi}
                limits: *head
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: dart
            containers:
              - name: worker
                image: *image
                resources:
                  requests: &cpu {cpu: "15", memory: 26Gi}
                  limits: *cpu
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 2
        rayStartParams: {num-cpus: "0"}  # or work for CPUs would start GPU pods
        template:
          spec:
            serviceAccountName: dart
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                resources:
                  requests: &gpu {cpu: "3", memory: 12Gi, nvidia.com/gpu: "1"}
                  limits: *gpu
