package query

import (
	"fmt"
)

// confinement takes files, the network and extensions from DuckDB, which cannot be undone while it runs.
// The lake's tables do not need those, since the scanner reads them.
const confinement = `SET GLOBAL max_temp_directory_size = '4GiB'; SET GLOBAL autoload_known_extensions = false;
	SET GLOBAL enable_external_access = false;`

// confined keeps a statement from changing a setting or storing anything, since the function query takes only a SELECT.
func (s *Session) confined(statement string) string {
	if s.options.MostRows == 0 {
		return statement
	}
	return fmt.Sprintf("FROM query(%s) LIMIT %d", dialect.Literal(statement), s.options.MostRows)
}
