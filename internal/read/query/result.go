package query

import "context"

// stream runs a statement, and gives its rows to result, which may be nil.
func (s *Session) stream(ctx context.Context, statement string, result Result) error {
	if result == nil {
		return s.exec(ctx, statement)
	}
	rows, err := s.conn.QueryContext(ctx, statement)
	if err != nil {
		return err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names, values, targets := make([]string, len(types)), make([]any, len(types)), make([]any, len(types))
	for i, column := range types {
		names[i], targets[i] = column.Name(), &values[i]
	}
	visit := result(names)
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i := range values {
			values[i] = plain(values[i], types[i].DatabaseTypeName())
		}
		if err := visit(values...); err != nil {
			return err
		}
	}
	return rows.Err()
}
