// Package delta reads and writes the Delta Lake transaction log. It knows nothing of telemetry.
// Files and names follow the protocol's words.
//
// A Table follows one log and commits to it. It is not safe for concurrent use;
// any number of Tables, in any number of processes, may share a log.
//
// Its files are, by subject:
//
//   - What a log says: actions.go, txn.go, metadata.go, schema.go, partition_values.go and deletion_vector.go.
//   - Statistics: statistics.go, parse_stats.go, stats_columns.go and struct_stats.go.
//   - The state at a version: snapshot.go, tombstones.go and tombstone_pack.go.
//   - What a table allows: table_features.go, table_properties.go and upgrade_constraint.go.
//   - Reading: table.go follows the log, with entry.go, listing.go and log_segment.go. history.go reads its past,
//     and lost_log.go notices that it has gone.
//   - Writing: transaction.go commits, helped among many writers by crowd.go and turns.go. checkpoint.go writes and
//     reads checkpoints, and checkpoint_due.go says when one is due.
//   - Deleting: clean_up.go, and lanes.go for the order.
package delta
