// Package datafile turns Arrow record batches into Parquet files with their statistics, and back.
//
// arrow-go lays out the file and frames the pages. Package encoding makes and reads their bodies, for the types that
// vector.Builder holds. Other types, and other writers' pages, go through arrow-go whole.
//
//	writing    format.go encodes a row group, and writer.go appends it to a file. join.go appends another file's.
//	           The pages are made by write_own.go, or else by write_general.go.
//	reading    footer.go and tail.go read the end of a file, and reader.go opens it. scan.go takes a row group through
//	           its filters. The pages are read by read_own.go, or else by read_general.go and dictionaries.go.
//	           leaves.go finds the wanted columns, and conform.go gives them the wanted types.
//	skipping   stats.go, stated.go, bloom.go, indexing.go and series.go keep what lets a reader pass rows over.
package datafile
