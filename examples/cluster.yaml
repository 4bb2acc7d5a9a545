apiVersion: spark.apache.org/v1
kind: SparkCluster
metadata:
  name: shared
spec:
  runtimeVersions:
    sparkVersion: "4.2.0"
  clusterTolerations:
    instanceConfig: {initWorkers: 2, minWorkers: 2, maxWorkers: 2}
