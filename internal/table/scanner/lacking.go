package scanner

import (
	"cmp"
	"sync"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Lacking returns, by column, how many of the files that a scan would read lack it. It makes no request.
func Lacking(s *table.Snapshot, scan Scan) map[string]int {
	counts, filter := map[string]int{}, expr.And(scan.Where, s.During(scan.Period))
	columns := table.Without(cmp.Or(scan.Columns, s.Schema), table.RowID.Name).Fields()
	for _, f := range scan.Files {
		isRead := sync.OnceValue(func() bool { return s.MayMatch(f, filter) })
		for _, column := range columns {
			if s.Lacks(f, column) && isRead() {
				counts[column.Name]++
			}
		}
	}
	return counts
}
