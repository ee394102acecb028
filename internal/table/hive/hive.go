// Package hive knows the paths and names of a Hive-partitioned archive:
//
//	archive/<table>/part_org_id=all/archive_date=YYYY-MM-DD/part-jYYYYMMDDhhmmssSSS-00000.parquet
//	audit_logs/<archival, replication or erasure>/<workspace>/job-YYYY-MM-DDThh:mm:ssZ.txt
package hive

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// The archive's folders, and its partition columns with the first one's only value.
const (
	Root      = "archive/"
	AuditRoot = "audit_logs/"

	OrgColumn  = "part_org_id"
	DateColumn = "archive_date"
	AllOrgs    = "all"
)

// ErasureLogs is the kind of the audit logs that erasures leave.
const ErasureLogs = "erasure"

// TableFolder returns the folder of a table.
func TableFolder(table string) string { return Root + table + "/" }

func daysFolder(table string) string { return TableFolder(table) + OrgColumn + "=" + AllOrgs + "/" }

// DayFolder returns the folder of one ingest day.
func DayFolder(table string, day vector.Day) string {
	return daysFolder(table) + DateColumn + "=" + day.String() + "/"
}

// stampLayout is that of the time in a file's name, but for the dot.
const stampLayout = "20060102150405.000"

// FileKey names a data file.
func FileKey(table string, day vector.Day, job time.Time, index int) string {
	stamp := strings.Replace(job.UTC().Format(stampLayout), ".", "", 1)
	return fmt.Sprintf("%spart-j%s-%05d.parquet", DayFolder(table, day), stamp, index)
}

// AuditKey names a job's log.
func AuditKey(kind, workspace string, started time.Time) string {
	return AuditRoot + kind + "/" + workspace + "/job-" + started.UTC().Format("2006-01-02T15:04:05Z") + ".txt"
}

// File is a data file of an archive.
type File struct {
	store.Object
	Day   vector.Day
	Index int

	named time.Time // the time in its name, or zero if those digits are none
}

// Added returns about when the file joined the archive. A rewrite or a copy changes its Modified, but not its name.
func (f File) Added() time.Time {
	added := f.named
	if added.Equal(f.Day.Start()) { // The archival job gives that name, and waits for the end of the day.
		added = (f.Day + 1).Start()
	}
	if added.IsZero() || f.Modified.Before(added) {
		return f.Modified
	}
	return added
}

var fileKey = regexp.MustCompile(`/` + DateColumn + `=(\d{4}-\d\d-\d\d)/part-j(\d{14})(\d{3})-(\d{5})\.parquet$`)

// IsFileKey reports whether a key is that of a data file.
func IsFileKey(key string) bool { return fileKey.MatchString(key) }

// Files lists the data files under a table's or a day's folder, in order.
func Files(ctx context.Context, s store.Store, folder string) ([]File, error) {
	objects, err := s.List(ctx, folder, true)
	var files []File
	for _, object := range objects {
		if match := fileKey.FindStringSubmatch(object.Key); match != nil {
			named, _ := time.Parse(stampLayout, match[2]+"."+match[3])
			index, _ := strconv.Atoi(match[4])
			if day, err := vector.ParseDay(match[1]); err == nil {
				files = append(files, File{object, day, index, named})
			}
		}
	}
	return files, err
}

func folders(ctx context.Context, s store.Store, parent string) ([]string, error) {
	objects, err := s.List(ctx, parent, false)
	var names []string
	for _, object := range objects {
		if name, ok := strings.CutSuffix(object.Key[len(parent):], "/"); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// Tables lists the archive's tables.
func Tables(ctx context.Context, s store.Store) ([]string, error) { return folders(ctx, s, Root) }

// Days lists a table's days, in order.
func Days(ctx context.Context, s store.Store, table string) ([]vector.Day, error) {
	names, err := folders(ctx, s, daysFolder(table))
	var days []vector.Day
	for _, name := range names {
		if day, err := vector.ParseDay(strings.TrimPrefix(name, DateColumn+"=")); err == nil {
			days = append(days, day)
		}
	}
	return days, err
}
