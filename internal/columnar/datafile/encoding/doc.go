// Package encoding makes the bodies of Parquet pages, for the types that vector.Builder holds, and reads them back.
// It knows nothing of files. Unlike arrow-go, it keeps ids that are already interned, writes nulls as runs, and aligns
// values to bytes, where zstd finds their repeats.
//
// The reason is CPU time. BenchmarkWrite, in package rows, gives both writers the same 50,000 rows of
// the sample shop, with their dictionaries and zstd's fastest level. On an AMD EPYC, a row took:
//
//	          this package      pqarrow, tuned    pqarrow's defaults
//	logs      0.8 µs, 31.9 B    2.0 µs, 31.9 B    3.6 µs, 45.4 B
//	metrics   0.2 µs,  1.9 B    1.0 µs,  2.2 B    1.8 µs,  2.4 B
//	traces    0.5 µs, 28.3 B    1.6 µs, 32.0 B    3.1 µs, 44.7 B
//
// BenchmarkDecode, in test/bench, reads such files back whole, with their dictionaries. A row took:
//
//	          this package    pqarrow
//	logs      0.33 µs         1.3 µs
//	metrics   0.25 µs         1.0 µs
//	traces    0.27 µs         1.3 µs
package encoding
