apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata:
  name: python-with-retries
  annotations:
    firesteel.dev/wait-for-quota: "true"
spec:
  pyFiles: local:///opt/spark/examples/src/main/python/pi.py
  runtimeVersions:
    sparkVersion: "4.2.0"
  sparkConf:
    spark.kubernetes.container.image: "apache/spark:{{SPARK_VERSION}}"
    spark.kubernetes.authenticate.driver.serviceAccountName: spark
    spark.executor.instances: "2"
  applicationTolerations:
    instanceConfig: {initExecutors: 1, minExecutors: 1, maxExecutors: 2}
    restartConfig:
      restartPolicy: OnFailure
      maxRestartAttempts: 3
      restartBackoffMillis: 30000
    ttlAfterStopMillis: 86400000
