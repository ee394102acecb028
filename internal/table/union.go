package table

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// Union returns a snapshot with the files of several, for reading. It has the columns of all, but for those on whose
// type or origin they disagree. A file's key begins with the name of its table, since two archives may share keys.
func Union(members ...*Snapshot) *Snapshot {
	if len(members) == 1 {
		return members[0]
	}
	all := &Snapshot{
		Schema: unitedSchema(members), Partitions: slices.Clone(members[0].Partitions), Version: -1,
		Collectors: map[string]time.Time{},
	}
	for _, member := range members {
		all.members = append(all.members, member.Name)
		isNoPartition := func(column string) bool { return !slices.Contains(member.Partitions, column) }
		all.Partitions = slices.DeleteFunc(all.Partitions, isNoPartition)
		home := member.WithFiles(nil)
		home.Schema = all.Schema
		for _, f := range member.Files {
			f.Key, f.home = member.Name+"/"+f.Key, home
			all.Files = append(all.Files, f)
		}
		for id, last := range member.Collectors {
			all.Collectors[member.Name+"/"+id] = last
		}
	}
	all.Name = strings.Join(all.members, "+")
	return all
}

func unitedSchema(members []*Snapshot) *arrow.Schema {
	var fields []arrow.Field
	var disputed []string
	for _, member := range members {
		for _, field := range member.Schema.Fields() {
			at := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == field.Name })
			if at < 0 {
				fields = append(fields, field)
			} else if !arrow.TypeEqual(fields[at].Type, field.Type) || haveOtherOrigins(fields[at], field) {
				disputed = append(disputed, field.Name)
			}
		}
	}
	return Without(arrow.NewSchema(fields, nil), disputed...)
}

// haveOtherOrigins is false if either has none, as the columns of an old table do not.
func haveOtherOrigins(a, b arrow.Field) bool {
	return role.Origin(a) != "" && role.Origin(b) != "" && role.Origin(a) != role.Origin(b)
}

// Names returns that of the table, or those of all in a Union.
func (s *Snapshot) Names() []string {
	if s.members == nil {
		return []string{s.Name}
	}
	return s.members
}

// Locate returns the table in whose folder a file lies, and the file under its key there.
// Those differ from the snapshot and the file only in a Union.
func (s *Snapshot) Locate(f File) (*Snapshot, File) {
	home := f.home
	if home == nil {
		return s, f
	}
	f.Key, f.home = strings.TrimPrefix(f.Key, home.Name+"/"), nil
	return home, f
}
