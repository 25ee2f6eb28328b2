package database

import (
	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

// Exec runs one statement. It stays prepared on the connection, so values
// belong in args and never in its text.
func Exec(conn *sqlite.Conn, query string, args ...any) error {
	return Each(conn, query, nil, args...)
}

// Script runs several statements, such as a schema.
func Script(conn *sqlite.Conn, statements string) error {
	return sqlitex.ExecuteScript(conn, statements, nil)
}

// Each calls visit for every row of a query.
func Each(conn *sqlite.Conn, query string, visit func(row *sqlite.Stmt) error, args ...any) error {
	return sqlitex.Execute(conn, query, &sqlitex.ExecOptions{Args: args, ResultFunc: visit})
}

// Rows returns what scan makes of each row. It is never nil, so JSON shows [].
func Rows[T any](conn *sqlite.Conn, query string, scan func(row *sqlite.Stmt) T, args ...any) ([]T, error) {
	rows := []T{}
	err := Each(conn, query, func(row *sqlite.Stmt) error {
		rows = append(rows, scan(row))
		return nil
	}, args...)
	return rows, err
}

// First returns what scan makes of the first row, or nil when there is none.
func First[T any](conn *sqlite.Conn, query string, scan func(row *sqlite.Stmt) T, args ...any) (*T, error) {
	rows, err := Rows(conn, query, scan, args...)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return &rows[0], nil
}

// Int returns the one number that a query gives, or 0 for no row.
func Int(conn *sqlite.Conn, query string, args ...any) (n int64, err error) {
	err = Each(conn, query, func(row *sqlite.Stmt) error {
		n = row.ColumnInt64(0)
		return nil
	}, args...)
	return n, err
}

// FirstText scans a row's first column.
func FirstText(row *sqlite.Stmt) string { return row.ColumnText(0) }

// NullableText is a column's text, or nil for NULL.
func NullableText(row *sqlite.Stmt, column int) *string {
	if row.ColumnIsNull(column) {
		return nil
	}
	return new(row.ColumnText(column))
}

// Nullable is an argument that binds nil as NULL.
func Nullable[T any](value *T) any {
	if value == nil {
		return nil
	}
	return *value
}

// Has reports whether a table, index or trigger of that name exists.
func Has(conn *sqlite.Conn, name string) (bool, error) {
	n, err := Int(conn, "SELECT count(*) FROM sqlite_schema WHERE name = ?", name)
	return n > 0, err
}

// HasColumn reports whether a table exists and has that column.
func HasColumn(conn *sqlite.Conn, table, column string) (bool, error) {
	n, err := Int(conn, "SELECT count(*) FROM pragma_table_info(?) WHERE name = ?", table, column)
	return n > 0, err
}

// AddColumn adds a column to a table that lacks it.
func AddColumn(conn *sqlite.Conn, table, column, kind string) error {
	if has, err := HasColumn(conn, table, column); has || err != nil {
		return err
	}
	return Script(conn, "ALTER TABLE "+quote(table)+" ADD COLUMN "+column+" "+kind)
}
