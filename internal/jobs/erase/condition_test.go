package erase

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func TestAnAttributeMatchesInEveryPlaceThatASchemaStores(t *testing.T) {
	notStored := map[string][]string{
		"otel":     {},
		"spotflow": {"metadata", "exemplar"},
		"keboola":  {"metadata", "exemplar", "scope"},
		"pinot":    {"metadata", "exemplar", "scope", "link", "metrics resource", "traces resource"},
	}
	others := sample.InEachPlace(pcommon.NewValueStr("420"))
	for schema, lacking := range notStored {
		for place, r := range sample.InEachPlace(pcommon.NewValueInt(42)) {
			stored := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("t"), Schema: schema}
			stored.Commit(t, others[place], r)
			mustRun(t, Job{Lake: stored.Root, Condition: having("value", "42")})
			want := 1
			isThere := func(ending string) bool { return strings.HasSuffix(place, ending) }
			if place == "logs body" || slices.ContainsFunc(lacking, isThere) {
				want = 2
			}
			require.Len(t, tabletest.Read(t, stored.Root, "t", rows.DateColumn), want, "%s in %s", place, schema)
		}
	}
}

func TestAResourcesAttributeThatTheRecordHidesMatches(t *testing.T) {
	e := newEstate(t, table.Delta)
	hiding := rowstest.Logs("gone user.id=u")
	hiding.Logs.ResourceLogs().At(0).Resource().Attributes().PutStr("user.id", victim)
	e.logs.Commit(t, hiding, rowstest.Logs("a user.id=u"))
	mustRun(t, e.job(true))
	requireBodies(t, "a", e.lake)
	require.Empty(t, e.holders())
}

func TestARowNeedsEachKeyWithOneOfItsValues(t *testing.T) {
	e := newEstate(t, table.Delta)
	e.logs = e.logs.With(rows.Promote("n", "n", vector.Long))
	e.logs.Commit(t, rowstest.Logs("gone n=7 org=x", "gone n=8 org=x", "a n=7 org=y", "b n=007 org=x", "c org=x m=7"))
	mustRun(t, Job{Lake: e.lake, Condition: Values{Attributes: match.Attributes{"n": {"7", "8"}, "org": {"x"}}}})
	requireBodies(t, "a b c", e.lake)
}

func TestAValueThatOnlyConvertsToTheSameNumberDoesNotMatch(t *testing.T) {
	for value, want := range map[string][]string{"7": {"bond", "float"}, "007": {"plain", "float"}} {
		logs := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("logs"), Schema: "keboola"}
		logs = logs.With(rows.Promote("n", "n", vector.Long))
		logs.Commit(t, rowstest.Logs("plain n=7", "bond n=007", "float n=7.0"))
		mustRun(t, Job{Lake: logs.Root, Condition: having("n", value)})
		require.ElementsMatch(t, want, tabletest.Read(t, logs.Root, "logs", "body"))
	}
}

func TestAScopesAttributeThatOnlyAPromotedColumnKeepsMatches(t *testing.T) {
	logs := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("logs"), Schema: "keboola"}
	gone := rowstest.Logs("gone")
	resource := gone.Logs.ResourceLogs().At(0)
	resource.Resource().Attributes().PutInt("n", 8)
	resource.ScopeLogs().At(0).Scope().Attributes().PutInt("n", 7)
	logs.With(rows.Promote("n", "n", vector.Long)).Commit(t, gone, rowstest.Logs("a n=8"))
	mustRun(t, Job{Lake: logs.Root, Condition: having("n", "7")})
	require.Equal(t, []string{"a"}, tabletest.Read(t, logs.Root, "logs", "body"))
}

func TestAnAttributeThatPinotHasMovedToItsColumnMatches(t *testing.T) {
	logs := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("logs"), Schema: "pinot"}
	logs.Commit(t, rowstest.Logs("gone n=7"))
	logs.With(rows.Promote("number", "n", vector.Long)).Commit(t, rowstest.Logs("gone n=7", "a n=8"))
	mustRun(t, Job{Lake: logs.Root, Condition: having("n", "7")})
	require.Equal(t, []string{"a"}, tabletest.Read(t, logs.Root, "logs", "body"))
}

func TestAColumnOfTheFirstReleaseToWhichPinotMayHaveMovedTheAttributeIsNamed(t *testing.T) {
	root, ref := tabletest.Memory(), table.Delta.Ref("logs")
	logs := rowstest.Table{Root: root, Ref: ref, Schema: "pinot"}.With(rows.Promote("who", "user.id", vector.String))
	declared, batch := logs.Convert(t, rowstest.Logs("a user.id=u", "gone user.id="+victim))
	fields := declared.Fields()
	for i := range fields {
		fields[i].Metadata = arrow.Metadata{} // That release stored no origins.
	}
	tabletest.Commit(t, root, ref, vector.DayOf(rowstest.Noon), arrow.NewSchema(fields, nil), batch)

	var warnings []string
	job := Job{Lake: root, Condition: isVictim, Warn: func(text string) { warnings = append(warnings, text) }}
	mustRun(t, job)
	require.Len(t, warnings, 1)
	require.Contains(t, warnings[0], "which attribute its column who holds")

	job.Declared = map[string]*arrow.Schema{"logs": declared}
	mustRun(t, job)
	require.Len(t, warnings, 1)
	require.Equal(t, []string{"a"}, tabletest.Read(t, root, "logs", "body"))
}

func mapped(t *testing.T, e estate, name string, c mapping.Column) rowstest.Table {
	c.Name = "c"
	declared, err := c.Declare([]request.Signal{request.Logs})
	require.NoError(t, err)
	stored := rowstest.Table{Root: e.lake, Ref: e.logs.Ref.Format.Ref(name), Schema: rowstest.NoSchema}
	return stored.With(declared[request.Logs])
}

func TestAMappingIsJudgedOnlyIfAColumnIsKnownToHoldTheAttribute(t *testing.T) {
	eachFormat(t, func(t *testing.T, format table.Format) {
		e := newEstate(t, format)
		const lookUp = "Body('attributes')['user.id']"
		columns := map[string]mapping.Column{
			"copied":   {Type: "path", Path: "attributes['user.id']"},
			"looked":   {Type: "template", Template: mapping.Template{Content: lookUp}},
			"object":   {Type: "path", Path: "attributes"},
			"whole":    {Type: "body"},
			"computed": {Type: "template", Template: mapping.Template{Content: "'#' + " + lookUp}},
			"other":    {Type: "path", Path: "attributes['org']"},
		}
		for name, column := range columns {
			mapped(t, e, name, column).Commit(t, rowstest.Logs("a user.id=u org=x", "gone org=x user.id="+victim))
		}
		_, err := run(t.Context(), e.job(false))
		for name := range columns {
			isUnjudged := name == "computed" || name == "other"
			left := tabletest.Read(t, e.lake, name, "c")
			require.Equal(t, isUnjudged, len(left) == 2, "%s has %q", name, left)
			require.Equal(t, isUnjudged, strings.Contains(err.Error(), "table "+name+" in"), name)
		}
		require.ErrorContains(t, err, "no column is known to hold the attribute user.id")
	})
}

func TestTheSettingsTellWhatAMappingOfTheFirstReleaseHolds(t *testing.T) {
	e := newEstate(t, table.Delta)
	users := mapped(t, e, "users", mapping.Column{Type: "path", Path: "attributes['user.id']"})
	job := e.job(false)
	declared := users.Layout(t, request.Logs).Schema
	users.Further[0].Path = nil // That release stored no origins.
	users.Commit(t, rowstest.Logs("a user.id=u", "gone user.id="+victim))
	_, err := run(t.Context(), job)
	require.ErrorContains(t, err, "give --config")

	job.Declared = map[string]*arrow.Schema{"users": declared}
	mustRun(t, job)
	require.Equal(t, []string{"u"}, tabletest.Read(t, e.lake, "users", "c"))
}

// unjudgedOnOneFile fails on a snapshot of one file, such as the last part of a table.
type unjudgedOnOneFile struct{ Values }

func (u unjudgedOnOneFile) Matching(ctx context.Context, t *table.Snapshot) (Match, error) {
	if len(t.Files) == 1 {
		return Match{}, Unjudged{errors.New("it lacks the column")}
	}
	return u.Values.Matching(ctx, t)
}

func TestATableThatIsJudgedOnlyInPartCountsNoRows(t *testing.T) {
	e := newEstate(t, table.Hive)
	users := mapped(t, e, "users", mapping.Column{Type: "path", Path: "attributes['user.id']"})
	const twoParts = 257
	for range twoParts {
		users.Commit(t, rowstest.Logs("a user.id="+victim))
	}
	erasure, err := Job{Lake: e.lake, Condition: unjudgedOnOneFile{isVictim}}.Count(t.Context())
	require.NoError(t, err)
	require.ErrorContains(t, erasure.Err(), "cannot be judged")
	require.Zero(t, erasure.Targets[0].Found)
}
