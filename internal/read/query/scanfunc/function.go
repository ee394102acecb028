// Package scanfunc gives DuckDB a table function whose rows come from a scanner.Scanner.
//
// duckdb-go's own table functions do not tell which columns a statement uses, and take one value
// at a time. So this package speaks DuckDB's C API, and hands over whole Arrow batches.
package scanfunc

/*
void lakehouseBind(void *info);
void lakehouseInit(void *info);
void lakehouseInitThread(void *info);
void lakehouseFill(void *info, void *chunk);
void lakehouseRelease(void *state);
*/
import "C"

import (
	"context"
	"errors"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// Name is the function's. It takes a table's name, and gives table.RowID and then the table's columns.
// RowID comes first because DuckDB asks for the first column when it needs none, as for count(*).
const Name = "lakehouse_scan"

// Tables answers for the tables that the function reads. It is called on DuckDB's threads.
type Tables interface {
	// Describe returns a table's columns, and about how many rows it has.
	Describe(name string) (*arrow.Schema, int64, error)
	// Scan starts to read some columns. The context ends with the statement.
	Scan(name string, columns *arrow.Schema) (context.Context, *scanner.Scanner, error)
	// Failed is told of each error before DuckDB is, which keeps only its text.
	Failed(err error)
}

// mostThreads bounds the memory of a scan, since each thread holds up to two decoded row groups.
const mostThreads = 8

// function is what DuckDB keeps for the function itself.
type function struct {
	tables     Tables
	connection mapping.Connection
}

// call is what it keeps for one mention of the function in a statement.
type call struct {
	*function
	name   string
	fields []arrow.Field
}

// Register adds the function to a connection's database. The connection must stay open while it is used.
func Register(connection mapping.Connection, tables Tables) error {
	f := mapping.CreateTableFunction()
	defer mapping.DestroyTableFunction(&f)
	text := mapping.CreateLogicalType(mapping.TypeVarchar)
	defer mapping.DestroyLogicalType(&text)
	mapping.TableFunctionSetName(f, Name)
	mapping.TableFunctionAddParameter(f, text)
	mapping.TableFunctionSupportsProjectionPushdown(f, true)
	mapping.TableFunctionSetExtraInfo(f, lend(&function{tables, connection}), C.lakehouseRelease)
	mapping.TableFunctionSetBind(f, C.lakehouseBind)
	mapping.TableFunctionSetInit(f, C.lakehouseInit)
	mapping.TableFunctionSetLocalInit(f, C.lakehouseInitThread)
	mapping.TableFunctionSetFunction(f, C.lakehouseFill)
	if mapping.RegisterTableFunction(connection, f) == mapping.StateError {
		return errors.New("DuckDB refused the function " + Name)
	}
	return nil
}

func (f *function) report(err error) string {
	f.tables.Failed(err)
	return err.Error()
}

//export lakehouseBind
func lakehouseBind(pointer unsafe.Pointer) {
	info := mapping.BindInfo{Ptr: pointer}
	f := borrow[*function](mapping.BindGetExtraInfo(info))
	if err := f.bind(info); err != nil {
		mapping.BindSetError(info, f.report(err))
	}
}

func (f *function) bind(info mapping.BindInfo) error {
	argument := mapping.BindGetParameter(info, 0)
	defer mapping.DestroyValue(&argument)
	if mapping.IsNullValue(argument) {
		return errors.New(Name + " needs a table's name")
	}
	name := mapping.GetVarchar(argument)
	schema, rows, err := f.tables.Describe(name)
	if err != nil {
		return err
	}
	fields := append([]arrow.Field{table.RowID}, schema.Fields()...)
	// An empty batch shows the types that DuckDB will make of the columns.
	empty, err := newChunk(f.connection, emptyBatch(fields), nil)
	if err != nil {
		return err
	}
	defer empty.close()
	for i, field := range fields {
		columnType := mapping.VectorGetColumnType(empty.column(i))
		mapping.BindAddResultColumn(info, field.Name, columnType)
		mapping.DestroyLogicalType(&columnType)
	}
	mapping.BindSetCardinality(info, mapping.IdxT(rows), false)
	mapping.BindSetBindData(info, lend(&call{f, name, fields}), C.lakehouseRelease)
	return nil
}

//export lakehouseInit
func lakehouseInit(pointer unsafe.Pointer) {
	info := mapping.InitInfo{Ptr: pointer}
	c := borrow[*call](mapping.InitGetBindData(info))
	used := make([]arrow.Field, mapping.InitGetColumnCount(info))
	for i := range used {
		used[i] = c.fields[mapping.InitGetColumnIndex(info, mapping.IdxT(i))]
	}
	ctx, scanner, err := c.tables.Scan(c.name, arrow.NewSchema(used, nil))
	if err != nil {
		mapping.InitSetError(info, c.report(err))
		return
	}
	mapping.InitSetMaxThreads(info, mostThreads)
	mapping.InitSetInitData(info, lend(newRun(ctx, c.connection, scanner)), C.lakehouseRelease)
}

//export lakehouseInitThread
func lakehouseInitThread(pointer unsafe.Pointer) {
	mapping.InitSetInitData(mapping.InitInfo{Ptr: pointer}, lend(new(thread)), C.lakehouseRelease)
}

//export lakehouseFill
func lakehouseFill(pointer, output unsafe.Pointer) {
	info := mapping.FunctionInfo{Ptr: pointer}
	r, t := borrow[*run](mapping.FunctionGetInitData(info)), borrow[*thread](mapping.FunctionGetLocalInitData(info))
	if err := t.fill(r, mapping.DataChunk{Ptr: output}); err != nil {
		mapping.FunctionSetError(info, borrow[*call](mapping.FunctionGetBindData(info)).report(err))
	}
}

//export lakehouseRelease
func lakehouseRelease(pointer unsafe.Pointer) {
	if state, ok := takeBack(pointer).(interface{ close() }); ok {
		state.close()
	}
}
