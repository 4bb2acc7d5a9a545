#!/bin/bash
# The pyspark package lacks this script, which the official image has at the same path.
exec "$SPARK_HOME/sbin/spark-daemon.sh" start org.apache.spark.deploy.worker.Worker 1 --webui-port 8081 "$@"
