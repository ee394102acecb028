package table

import (
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// StateFolder holds what Lakehouse keeps in a lake besides tables.
const StateFolder = "_lakehouse/"

// ValidName reports whether a folder of this name can be a table.
func ValidName(name string) bool {
	return name != "" && name+"/" != hive.Root && name+"/" != hive.AuditRoot && !IsHidden(name)
}

// IsHidden reports whether engines pass over a file or folder of this name.
func IsHidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// ArchiveName returns the name under which an archived table can always be found, or "" for another table.
func (r Ref) ArchiveName() string {
	if r.Format != Hive {
		return ""
	}
	return "archive." + r.Folder
}

// GoesBy reports whether a user's name for a table means this one.
func (r Ref) GoesBy(name string) bool {
	return name != "" && (strings.EqualFold(r.Name, name) || strings.EqualFold(r.ArchiveName(), name))
}

// Format is how a table is stored.
type Format string

// The formats.
const (
	Delta Format = "delta"
	Hive  Format = "hive"
)

// Ref names a table of a lake.
type Ref struct {
	Folder string
	Format Format
	// Name is the folder's, but "archive.logs" for the archive of a Delta table "logs".
	Name string
}

// Ref names the table of this format in a folder.
func (f Format) Ref(folder string) Ref { return Ref{Folder: folder, Format: f, Name: folder} }
