// Package soak runs the built programs together for a long time, through kills and outages.
//
// Three collectors take logs from Kafka, and all three signals over OTLP. Each writes a Delta lake and a
// Hive lake in SeaweedFS, at 50 ms a request, with upkeep, an Iceberg mirror, an archive and its replica.
// Each also writes a Delta lake with ack: commit, from a consumer group of its own. Further senders feed only
// the two Delta lakes, and retry at another collector. Meanwhile `lakehouse serve` answers queries and evaluates
// alerts, single logs are searched for, the archival job runs, and one user is erased. At the end every table is
// counted by id.
//
// The first collector and the server are never killed, so that a leak has the whole time to show.
// Most event times cross a midnight halfway through. The collectors' own clocks cannot be moved, so
// TestCollectorsCarryOnOverTwoMidnights, in ../simulation, covers the change of the ingest day.
//
// The test is skipped except under `make soak`, which installs the servers. Run it for at least 15 minutes,
// so that the erased user's records are committed before the erasure, and the levels have settled.
package soak
