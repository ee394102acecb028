// Package kafka runs collectors between a real Kafka broker and SeaweedFS, and reads their lake with Spark.
// Its test is skipped except under `make kafka`, which installs those.
package kafka
