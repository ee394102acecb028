package hivetable

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// A Hive table has no log, so the footer of each file has notes that describe it.
const (
	statsNote = "lakehouse.stats" // as a Delta add action would give them
	rolesNote = "lakehouse.roles" // a JSON object, by column
	// originsNote is like rolesNote, and is left out if no column has an origin.
	originsNote = "lakehouse.origins"
	// plainStringsNote is "true" if the file's sink had PlainStrings.
	plainStringsNote = "lakehouse.plainStrings"
)

// FooterNotes returns the notes with which a file of a Hive table must be closed.
func FooterNotes(schema *arrow.Schema, stats *datafile.Stats) map[string]string {
	roles, origins := map[string]role.Role{}, map[string]string{}
	for _, field := range schema.Fields() {
		if role.Of(field) != "" {
			roles[field.Name] = role.Of(field)
		}
		if role.Origin(field) != "" {
			origins[field.Name] = role.Origin(field)
		}
	}
	encoded, _ := json.Marshal(roles) // Strings always encode.
	notes := map[string]string{statsNote: delta.EncodeStats(stats), rolesNote: string(encoded)}
	if len(origins) > 0 {
		encoded, _ = json.Marshal(origins)
		notes[originsNote] = string(encoded)
	}
	return notes
}

// listedFile is a file that a listing found, with what is known of it so far.
type listedFile struct {
	hive.File
	footerNotes
	schema *arrow.Schema // with its roles; nil unless its own footer was read
	fault  error         // why that could not be done
}

// footerNotes is what a footer tells, in the form in which an index keeps it.
type footerNotes struct {
	// Columns is a hash of the columns' names, types, roles and origins.
	// One footer gives them for all the files that share it.
	Columns      string `json:"columns"`
	Stats        string `json:"stats"`
	PlainStrings bool   `json:"plainStrings,omitempty"`
}

func newListedFiles(listed []hive.File) []listedFile {
	files := make([]listedFile, len(listed))
	for i, f := range listed {
		files[i].File = f
	}
	return files
}

func (f *listedFile) described() bool { return f.Columns != "" }

const readsAtOnce = 16

// readIndexes describes the files that the indexes know.
func (t *hiveTable) readIndexes(ctx context.Context, files []listedFile) {
	groups := t.byIndex(files)
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		reads.Go(func() error {
			chance.Yield(ctx, "index "+t.root.URL(key))
			index, err := t.readIndex(ctx, key)
			index.fill(groups[key])
			return err
		})
	}
	_ = reads.Wait() // The footers stand in for an index that cannot be read.
}

// readNeededFooters reads the footer of each file that is not described, and of the first with each set of columns.
func (t *hiveTable) readNeededFooters(ctx context.Context, files []listedFile) {
	for ctx.Err() == nil { // It goes round again only for the columns of a file that could not be read.
		var needed []*listedFile
		seen := map[string]bool{}
		for i, f := range files {
			if f.fault == nil && f.schema == nil && (!f.described() || !seen[f.Columns]) {
				needed = append(needed, &files[i])
			}
			seen[f.Columns] = true
		}
		if len(needed) == 0 {
			return
		}
		t.readFooters(ctx, needed)
	}
}

// readFooters leaves each fault with its file, so that verify can name it.
func (t *hiveTable) readFooters(ctx context.Context, files []*listedFile) {
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	for _, f := range files {
		reads.Go(func() error {
			chance.Yield(ctx, "footer "+t.root.URL(f.Key))
			f.schema, f.footerNotes, f.fault = describeFile(ctx, t.root, f.Object)
			f.fault = scanner.ExplainRewritten(ctx, t.root, f.Object, f.fault)
			return nil
		})
	}
	_ = reads.Wait()
}

func describeFile(ctx context.Context, root store.Store, file store.Object) (*arrow.Schema, footerNotes, error) {
	footer, err := scanner.ReadFooter(ctx, root, file)
	if err != nil {
		return nil, footerNotes{}, err
	}
	schema, err := FooterColumns(footer)
	if err != nil {
		return nil, footerNotes{}, scanner.InFile(root.URL(file.Key), err)
	}
	columns := sha256.New()
	fmt.Fprint(columns, footer.Note(originsNote))
	for _, field := range schema.Fields() {
		fmt.Fprintf(columns, "%q %q %q\n", field.Name, delta.TypeName(field.Type), role.Of(field))
	}
	notes := footerNotes{
		Columns:      fmt.Sprintf("%x", columns.Sum(nil)[:12]),
		Stats:        cmp.Or(footer.Note(statsNote), fmt.Sprintf(`{"numRecords":%d}`, footer.Rows())),
		PlainStrings: footer.Note(plainStringsNote) == "true",
	}
	return role.FromNames(schema), notes, nil
}

// FooterColumns returns the columns of a Hive table's file, with the roles and origins that its notes give them.
func FooterColumns(footer *datafile.Reader) (*arrow.Schema, error) {
	schema, err := footer.Schema()
	if err != nil {
		return nil, err
	}
	var roles map[string]role.Role
	_ = json.Unmarshal([]byte(footer.Note(rolesNote)), &roles) // The first release wrote none.
	var origins map[string]string
	_ = json.Unmarshal([]byte(footer.Note(originsNote)), &origins)
	fields := schema.Fields()
	for i, field := range fields {
		fields[i] = role.WithOrigin(role.Assign(field, roles[field.Name]), origins[field.Name])
	}
	return arrow.NewSchema(fields, nil), nil
}
