package alerting_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
)

const rulesPath, alertsPath = "/prometheus/api/v1/rules", "/prometheus/api/v1/alerts"

func TestAServerWithoutRulesHasEmptyLists(t *testing.T) {
	lake := servetest.New(t)
	require.JSONEq(t, `{"status":"success","data":{"groups":[]}}`, lake.Get(http.StatusOK, rulesPath))
	require.JSONEq(t, `{"status":"success","data":{"alerts":[]}}`, lake.Get(http.StatusOK, alertsPath))
}

func TestRulesAndAlertsHavePrometheussShape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := servetest.New(t)
		lake.Config.Alerting.Rules = save(t, `
groups:
- name: shop
  labels: {team: web}
  rules:
  - {alert: Two, expr: 1+1, for: 1m, labels: {severity: page}, annotations: {summary: "It is {{ $value }}"}}
`)
		require.NoError(t, lake.Server().LoadRules())
		synctest.Wait()
		const alerts = `[{"labels": {"alertname": "Two", "severity": "page", "team": "web"}, "state": "firing",
			"annotations": {"summary": "It is 2"}, "activeAt": "1999-12-31T23:57:00Z", "value": "2e+00"}]`
		const times = `"evaluationTime": 0, "lastEvaluation": "2000-01-01T00:00:00Z"`
		require.JSONEq(t, `{"status":"success","data":{"alerts":`+alerts+`}}`, lake.Get(http.StatusOK, alertsPath))
		require.JSONEq(t, fmt.Sprintf(`{"status": "success", "data": {"groups": [{
			"name": "shop", "file": %q, "interval": 60, "limit": 0, %s, "rules": [{
				"type": "alerting", "name": "Two", "query": "1 + 1", "state": "firing", "health": "ok", %[2]s,
				"duration": 60, "keepFiringFor": 0, "labels": {"severity": "page", "team": "web"},
				"annotations": {"summary": "It is {{ $value }}"}, "alerts": %s}]}]}}`,
			lake.Config.Alerting.Rules[0], times, alerts), lake.Get(http.StatusOK, rulesPath))
		require.Contains(t, lake.Get(http.StatusOK, rulesPath, "exclude_alerts", true), `"alerts":null`)
	})
}

func TestRulesAreFilteredAndPaged(t *testing.T) {
	lake := servetest.New(t)
	lake.Config.Alerting.Rules = save(t, `
groups:
- {name: b, rules: [{alert: B, expr: up, labels: {team: web}}, {alert: C, expr: up}]}
- {name: a, rules: [{alert: A, expr: up, labels: {team: data}}]}
`)
	require.NoError(t, lake.Server().LoadRules())
	list := func(parameters ...any) (names, next string) {
		page := servetest.Data[struct {
			Groups         []struct{ Rules []shownRule }
			GroupNextToken string
		}](lake, rulesPath, parameters...)
		for _, g := range page.Groups {
			for _, r := range g.Rules {
				names += r.Name
			}
		}
		return names, page.GroupNextToken
	}
	for want, parameters := range map[string][]any{
		"ABC": {"type", "alert", "file[]", lake.Config.Alerting.Rules[0]}, "": {"type", "record"},
		"BC": {"rule_group[]", "b"}, "AC": {"rule_name[]", "A", "rule_name[]", "C"},
		"AB": {"match[]", `{team="web"}`, "match[]", `{team=~"d.*"}`},
	} {
		names, _ := list(parameters...)
		require.Equal(t, want, names)
	}
	first, token := list("group_limit", 1)
	second, end := list("group_limit", 1, "group_next_token", token)
	require.Equal(t, []string{"A", "BC", ""}, []string{first, second, end})
	for _, name := range []string{"type", "match[]", "exclude_alerts", "group_limit", "group_next_token"} {
		require.Contains(t, lake.Get(http.StatusBadRequest, rulesPath, name, "{"), name)
	}
}
