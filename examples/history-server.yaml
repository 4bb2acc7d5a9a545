apiVersion: firesteel.dev/v1alpha1
kind: SparkHistoryServer
metadata:
  name: team
spec:
  runtimeVersions:
    sparkVersion: "4.2.0"
  logs:
    volume: {claimName: spark-events, size: 10Gi}
---
apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata:
  name: recorded
  annotations:
    firesteel.dev/history-server: team
spec:
  mainClass: org.apache.spark.examples.SparkPi
  jars: local:///opt/spark/examples/jars/spark-examples.jar
  runtimeVersions:
    sparkVersion: "4.2.0"
  sparkConf:
    spark.kubernetes.container.image: "apache/spark:{{SPARK_VERSION}}"
    spark.kubernetes.authenticate.driver.serviceAccountName: spark
