apiVersion: firesteel.dev/v1alpha1
kind: ScheduledSparkApplication
metadata:
  name: nightly
spec:
  schedule: "30 2 * * *"
  timeZone: Europe/Paris
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  template:
    spec:
      mainClass: org.apache.spark.examples.SparkPi
      jars: local:///opt/spark/examples/jars/spark-examples.jar
      runtimeVersions:
        sparkVersion: "4.2.0"
      sparkConf:
        spark.kubernetes.container.image: "apache/spark:{{SPARK_VERSION}}"
        spark.kubernetes.authenticate.driver.serviceAccountName: spark
