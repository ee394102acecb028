// Package datafile turns Arrow record batches into Parquet files with their statistics, and back.
//
// arrow-go lays out the file and frames the pages. Package encoding makes and reads their bodies, for the types that
// vector.Builder holds. Other types, and other writers' pages, go through arrow-go whole.
package datafile
