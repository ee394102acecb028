package service

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/hosts"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// faults collects what is wrong, each under its key.
type faults []error

func (f *faults) add(key string, err error) {
	if err != nil {
		*f = append(*f, fmt.Errorf("%s: %w", key, err))
	}
}

func (f *faults) require(holds bool, key, format string, arguments ...any) {
	if !holds {
		f.add(key, fmt.Errorf(format, arguments...))
	}
}

func (f *faults) oneOf(key, value string, allowed ...string) {
	known := slices.Contains(allowed, strings.ToLower(value))
	f.require(known, key, "unknown value %q; use %s", value, strings.Join(allowed, " or "))
}

func (f *faults) location(key, text string) store.Location {
	location, err := store.Parse(text)
	f.add(key, err)
	return location
}

// CheckName reports a name that cannot be a folder in every store and a word in SQL.
func CheckName(name string) error {
	if !folderName.MatchString(name) {
		return fmt.Errorf("%q must be letters, digits, _ and -, and begin with a letter or digit", name)
	}
	return nil
}

var folderName = regexp.MustCompile(`^[\pL\pN][\pL\pN_-]{0,127}$`)

const (
	aboveZero   = "must be above zero"
	notNegative = "must not be negative"
)

// Check reports every wrong setting.
func Check(l *settings.Lake) error {
	var f faults
	home := f.location("url", l.URL)
	f.oneOf("format", l.Format, string(table.Delta), string(table.Hive))
	f.oneOf("ack", l.Ack, "journal", "commit")
	f.oneOf("when_unavailable", l.WhenUnavailable, "refuse", "drop")
	f.require(l.CommitInterval() > 0, "commit.interval", aboveZero)
	f.require(l.Commit.Size > 0, "commit.size", aboveZero)
	f.require(l.Commit.Records > 0, "commit.records", aboveZero)
	f.checkJournal(l, home)
	f.require(Deduplication(l).Window >= 0, "deduplicate", notNegative)
	f.add("retention", checkRetention(l.Retention))
	f.require(l.Upkeep.Interval > 0, "upkeep.interval", aboveZero)
	f.add("upkeep.target_file_size", l.Upkeep.TargetFileSize.Check())
	f.require(l.Upkeep.VacuumAfter >= table.MinVacuumAge,
		"upkeep.vacuum_after", "must be at least 1h, or a file might go just as it is committed")
	f.require(l.Observe.Interval > 0, "observe.interval", aboveZero)
	f.require(l.Observe.SnapshotVersions >= 0, "observe.snapshot_versions", notNegative)
	for i, watched := range l.Observe.Tables {
		f.location(fmt.Sprintf("observe.tables[%d]", i), watched)
	}
	f.checkEnvelope(l.Envelope)
	if l.Archive.HasValue() {
		f.checkArchive(l.Archive.Get(), home)
	}
	if l.Iceberg.HasValue() {
		f.checkIceberg(l)
	}
	if l.Status.HasValue() {
		f.checkStatus(l.Status.Get())
	}
	_, err := BuildTables(l)
	return errors.Join(append(f, err)...)
}

func checkRetention(retention time.Duration) error {
	if retention != 0 && retention < time.Hour {
		return fmt.Errorf("is %s, and must be at least 1h, or 0s to keep everything; "+
			"m means minutes, so give months in days, as in 180d", retention)
	}
	return nil
}

func (f *faults) checkJournal(l *settings.Lake, home store.Location) {
	f.add("journal.max_size", l.Journal.MaxSize.Check())
	if l.Journal.Directory != "" {
		directory, err := store.Parse(l.Journal.Directory)
		f.require(err == nil && directory.Dir != "", "journal.directory", "must be a folder on this machine")
		return
	}
	inBucket := home != store.Location{} && home.Dir == ""
	f.require(!inBucket || l.AwaitsCommit(),
		"journal.directory", "a lake in a bucket needs one, on a disk that lasts; with no disk, set ack: commit")
}

func (f *faults) checkEnvelope(envelope map[string]settings.Source) {
	known := rows.EnvelopeColumns()
	for column, source := range envelope {
		key := "envelope." + column
		f.require(slices.Contains(known, column), key, "unknown column; use one of %s", strings.Join(known, ", "))
		f.require(!strings.EqualFold(source.Header, "authorization"),
			key, "the authorization header holds a secret, and is never stored")
	}
}

func (f *faults) checkArchive(a *settings.Archive, home store.Location) {
	if a.URL != "" {
		home = f.location("archive.url", a.URL)
	}
	f.add("archive.workspace_id", CheckName(a.WorkspaceID))
	for i, replica := range a.Replicas {
		key := fmt.Sprintf("archive.replicas[%d]", i)
		f.require(f.location(key, replica) != home, key, "is the archive itself")
	}
}

func (f *faults) checkIceberg(l *settings.Lake) {
	f.require(TableFormat(l) != table.Hive, "iceberg", "mirrors Delta tables, so it cannot go with format: hive")
	f.require(l.Iceberg.Get().Interval > 0, "iceberg.interval", aboveZero)
	catalog := l.Iceberg.Get().Catalog.Get()
	if catalog == nil {
		return
	}
	f.oneOf("iceberg.catalog.type", catalog.Type, "rest", "glue")
	isGlue := strings.EqualFold(catalog.Type, "glue")
	f.require(isGlue && catalog.URI == "" || isWebAddress(catalog.URI) && !strings.Contains(catalog.URI, "?"),
		"iceberg.catalog.uri",
		"must be an http:// or https:// URL with no options or credentials; put those in properties")
	levels := strings.Split(catalog.Namespace, ".")
	f.require(!slices.Contains(levels, ""), "iceberg.catalog.namespace", "must be names with dots between them")
	f.require(!isGlue || len(levels) == 1, "iceberg.catalog.namespace", "must have no dot, since it is a Glue database")
}

// isWebAddress is false for a URL with credentials.
func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != "" &&
		address.User == nil
}

func (f *faults) checkStatus(s *settings.Status) {
	_, _, err := net.SplitHostPort(s.Server.NetAddr.Endpoint)
	f.add("status.endpoint", err)
	f.require(err != nil || hosts.OnLoopback(s.Server.NetAddr.Endpoint) || s.Server.Auth.HasValue(),
		"status.endpoint", "an address beyond loopback needs status.auth")
	f.require(isWebAddress(s.PublicURL),
		"status.public_url", "must be an http:// or https:// URL without credentials")
}
