// Package settings declares the exporter's settings, as plain data. Package service checks and uses them.
// The reference in docs/reference/settings.md is made from the comments here.
package settings

import (
	"cmp"
	"strings"
	"time"

	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/config/configoptional"
)

// Lake holds all the settings that are Lakehouse's own.
type Lake struct {
	// URL is the lake: a path, or a file://, s3://, s3a://, gs://, azblob://, abfss:// or wasbs:// URL. Required.
	URL string `mapstructure:"url"`
	// Format is delta or hive.
	Format string `mapstructure:"format"`
	// Schema is otel, spotflow, pinot or keboola.
	Schema string `mapstructure:"schema"`
	// PlainStrings stores strings so that Spark 3.3 and Velox can read them.
	// Spans then take slightly more room.
	PlainStrings bool `mapstructure:"plain_strings"`
	// Commit says when a table commits: at the first of these that is reached.
	Commit Commit `mapstructure:"commit"`
	// Ack says when a request is answered: once it is in the journal, or, with commit, in every table.
	Ack string `mapstructure:"ack"`
	// WhenUnavailable says what becomes of a request that the lake cannot take: refuse has its sender try again.
	// With drop it is counted and given up, so that the lake never fails or holds up its pipeline.
	WhenUnavailable string `mapstructure:"when_unavailable"`
	// Journal holds requests until every table has them.
	Journal Journal `mapstructure:"journal"`
	// Deduplicate is the time within which any identical request is dropped as a resend; 0s drops none.
	// By default that is 10m, but only for a request that cannot be a new one.
	// In a Delta table, it does not matter which collector took the original.
	Deduplicate *time.Duration `mapstructure:"deduplicate"`
	// Envelope gives, by envelope column, where its value comes from. The first source with a value wins.
	Envelope map[string]Source `mapstructure:"envelope"`
	// Promote lists attributes to keep as typed columns, in every table without columns of its own.
	Promote []Promotion `mapstructure:"promote"`
	// Tables replaces the default tables, which are logs, metrics and traces.
	Tables []Table `mapstructure:"tables"`
	// Retention is, above zero, the age past which upkeep drops whole days. At least 1h.
	Retention time.Duration `mapstructure:"retention"`
	// Upkeep compacts, applies retention, vacuums and cleans up the log.
	Upkeep Upkeep `mapstructure:"upkeep"`
	// Iceberg gives each Delta table Iceberg metadata too, over the same files.
	Iceberg configoptional.Optional[Iceberg] `mapstructure:"iceberg"`
	// Archive turns the daily archival job on.
	Archive configoptional.Optional[Archive] `mapstructure:"archive"`
	// Observe turns Delta logs into tables.
	Observe Observe `mapstructure:"observe"`
	// Status turns the status page on. It takes the collector's HTTP server settings, tls and auth among them.
	Status configoptional.Optional[Status] `mapstructure:"status"`
}

// Commit holds the commit conditions.
type Commit struct {
	// Interval is the age of the oldest waiting record: 30s by default, or 1s with ack: commit.
	Interval *time.Duration `mapstructure:"interval"`
	// Size is the OTLP bytes waiting.
	Size Size `mapstructure:"size"`
	// Records is the records waiting.
	Records int64 `mapstructure:"records"`
}

// Journal holds the journal's settings.
type Journal struct {
	// Directory is a folder that only this exporter uses. A local lake defaults to one under _journal;
	// a bucket needs one.
	Directory string `mapstructure:"directory"`
	// MaxSize is the size at which requests are refused until the tables catch up. At least 64KiB.
	MaxSize Size `mapstructure:"max_size"`
}

// Source says where an envelope column finds its value.
type Source struct {
	// Header is a request header. The receiver needs include_metadata for it.
	Header string `mapstructure:"header"`
	// Attribute is a resource attribute.
	Attribute string `mapstructure:"attribute"`
	// Default is used when nothing else has a value.
	Default string `mapstructure:"default"`
}

// Upkeep holds the settings of the background upkeep.
type Upkeep struct {
	// Enabled turns it on. Checkpoints are written either way.
	Enabled bool `mapstructure:"enabled"`
	// Interval is the pause between passes.
	Interval time.Duration `mapstructure:"interval"`
	// TargetFileSize is the size toward which files are merged. At least 64KiB.
	TargetFileSize Size `mapstructure:"target_file_size"`
	// VacuumAfter is how long an unused file stays, and so how far back a query can look. At least 1h.
	VacuumAfter time.Duration `mapstructure:"vacuum_after"`
}

// Iceberg holds the settings of the Iceberg mirror.
type Iceberg struct {
	// Interval is the most that the mirror lags. A clean stop brings it level.
	Interval time.Duration `mapstructure:"interval"`
	// Catalog is where the tables are registered, and kept current.
	Catalog configoptional.Optional[Catalog] `mapstructure:"catalog"`
}

// Catalog names an Iceberg catalog.
type Catalog struct {
	// Type is rest or glue.
	Type string `mapstructure:"type"`
	// URI is the address of a REST catalog. For Glue it is optional, and replaces AWS's own.
	URI string `mapstructure:"uri"`
	// Namespace holds the tables, and is made if need be. Dots separate its levels.
	Namespace string `mapstructure:"namespace"`
	// Properties are the catalog's own, such as warehouse or credential. Credentials are never logged.
	Properties map[string]configopaque.String `mapstructure:"properties"`
	// VendsCredentials makes a table's whole folder its location, so that the catalog's credentials reach the data.
	VendsCredentials bool `mapstructure:"vends_credentials"`
}

// Archive holds the settings of the daily jobs.
type Archive struct {
	// URL is where the archive lies; by default in the lake itself.
	URL string `mapstructure:"url"`
	// WorkspaceID names the audit logs' folder, and is the org of rows that have no workspace.
	WorkspaceID string `mapstructure:"workspace_id"`
	// Analytics adds the four g_analytics tables.
	Analytics bool `mapstructure:"analytics"`
	// Replicas lists stores to which the archive is copied after each run.
	Replicas []string `mapstructure:"replicas"`
}

// Observe holds the settings of the Delta log tables.
type Observe struct {
	// Tables lists the paths or URLs to watch, with * as a wildcard, or self.
	Tables []string `mapstructure:"tables"`
	// Interval is the pause between runs.
	Interval time.Duration `mapstructure:"interval"`
	// Snapshots writes actionsnapshots, which grows with versions times files.
	Snapshots bool `mapstructure:"snapshots"`
	// SnapshotVersions is, above zero, how many of the newest versions each run takes snapshots of.
	SnapshotVersions int64 `mapstructure:"snapshot_versions"`
}

// Status holds the status page's settings.
type Status struct {
	Server confighttp.ServerConfig `mapstructure:",squash"`
	// PublicURL is the address of the OTLP/HTTP receiver, as the page gives it to senders.
	PublicURL string `mapstructure:"public_url"`
	// AllowedHosts lists further names under which the page may be reached.
	AllowedHosts []string `mapstructure:"allowed_hosts"`
}

// Default returns the defaults.
func Default() Lake {
	server := confighttp.NewDefaultServerConfig()
	server.NetAddr.Endpoint, server.NetAddr.Transport = "localhost:8890", "tcp"
	server.WriteTimeout = 2 * time.Minute // A flush may take a while.
	return Lake{
		Format: "delta", Schema: "otel", Ack: "journal", WhenUnavailable: "refuse",
		Commit:  Commit{Size: 256 << 20, Records: 1_000_000},
		Journal: Journal{MaxSize: 10 << 30},
		Upkeep: Upkeep{
			Enabled: true, Interval: 5 * time.Minute, TargetFileSize: 256 << 20, VacuumAfter: 168 * time.Hour,
		},
		Iceberg: configoptional.Default(Iceberg{
			Interval: time.Minute, Catalog: configoptional.Default(Catalog{Type: "rest", Namespace: "otel"}),
		}),
		Archive: configoptional.Default(Archive{WorkspaceID: "default"}),
		Observe: Observe{Interval: 5 * time.Minute, Snapshots: true},
		Status:  configoptional.Default(Status{Server: server, PublicURL: "http://localhost:4318"}),
	}
}

// AwaitsCommit reports whether ack is commit.
func (l *Lake) AwaitsCommit() bool { return strings.EqualFold(l.Ack, "commit") }

// MayDrop reports whether when_unavailable is drop.
func (l *Lake) MayDrop() bool { return strings.EqualFold(l.WhenUnavailable, "drop") }

// CommitInterval returns the interval in force.
func (l *Lake) CommitInterval() time.Duration {
	switch {
	case l.Commit.Interval != nil:
		return *l.Commit.Interval
	case l.AwaitsCommit():
		return time.Second
	}
	return 30 * time.Second
}

// RetentionOf returns the retention in force for a table.
func (l *Lake) RetentionOf(t Table) time.Duration { return *cmp.Or(t.Retention, &l.Retention) }
