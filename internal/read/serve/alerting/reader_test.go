package alerting_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
)

func TestATeamIsNotToldWhyTheStoreHasFailedItsRule(t *testing.T) {
	const rules = `  - {alert: Store, expr: 'sum(count_over_time({}[5m]))', labels: {lakehouse_reader: team}}
  - {alert: Own, expr: 'sum(count_over_time({} | json [5m]))', labels: {lakehouse_reader: team}}
`
	simulate(t, rules, func(w *world) {
		w.admitTeam()
		w.collect("cart", "fine")
		w.load()
		w.pass(3 * time.Minute)
		require.Contains(t, w.rules()["Own"].LastError, "JSONParserErr")

		w.setOutage(true)
		w.pass(2 * time.Minute)
		require.Equal(t, "err", w.rules()["Store"].Health)
		require.NotContains(t, w.Get(http.StatusOK, "/prometheus/api/v1/rules"), "the bucket is down")
		w.Header.Set("Authorization", "Bearer "+tokenOfOnCall)
		require.Contains(t, w.rules()["Store"].LastError, "the bucket is down")
	})
}

func TestATeamsAnnotationDoesNotTellWhyTheStoreHasFailed(t *testing.T) {
	const rules = `  - alert: Always
    expr: vector(1)
    labels: {lakehouse_reader: team}
    annotations: {logs: '{{ query "sum(bytes_over_time({}[5m]))" | len }}'}
`
	simulate(t, rules, func(w *world) {
		w.admitTeam()
		w.collect("cart", "fine")
		w.Bucket.BeforeRead(func(_ context.Context, key string) error {
			if strings.HasSuffix(key, ".parquet") && !strings.Contains(key, "_delta_log") {
				return errors.New("the file is lost")
			}
			return nil
		})
		w.load()
		w.pass(3 * time.Minute)
		require.Contains(t, w.rules()["Always"].Alerts[0].Annotations["logs"], "the server's log has the cause")
	})
}

const tokenOfTeam, tokenOfOnCall = "the-token-of-the-team", "the-token-of-on-call"

// admitTeam also makes the requests those of the team.
func (w *world) admitTeam() {
	w.Config.Readers = access.Readers{
		{Name: "team", Tokens: []string{tokenOfTeam}, Tables: []string{"logs"}},
		{Name: "on-call", Tokens: []string{tokenOfOnCall}},
	}
	w.Header.Set("Authorization", "Bearer "+tokenOfTeam)
}
