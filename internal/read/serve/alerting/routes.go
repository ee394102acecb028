package alerting

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/rules"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Routes has the handlers of Prometheus's API for rules and alerts. They read no table, so they work in an outage.
func (e *Evaluator) Routes() map[string]func(*api.Query) (any, error) {
	return map[string]func(*api.Query) (any, error){
		"/prometheus/api/v1/rules": e.getRules, "/prometheus/api/v1/alerts": e.getAlerts,
	}
}

type shownGroup struct {
	Name           string      `json:"name"`
	File           string      `json:"file"`
	Rules          []shownRule `json:"rules"`
	Interval       float64     `json:"interval"`
	Limit          int         `json:"limit"`
	EvaluationTime float64     `json:"evaluationTime"`
	LastEvaluation time.Time   `json:"lastEvaluation"`
}

type shownRule struct {
	State          string           `json:"state"`
	Name           string           `json:"name"`
	Query          string           `json:"query"`
	Duration       float64          `json:"duration"`
	KeepFiringFor  float64          `json:"keepFiringFor"`
	Labels         labels.Labels    `json:"labels"`
	Annotations    labels.Labels    `json:"annotations"`
	Alerts         []shownAlert     `json:"alerts"`
	Health         rules.RuleHealth `json:"health"`
	LastError      string           `json:"lastError,omitempty"`
	EvaluationTime float64          `json:"evaluationTime"`
	LastEvaluation time.Time        `json:"lastEvaluation"`
	Type           string           `json:"type"`
}

type shownAlert struct {
	Labels          labels.Labels `json:"labels"`
	Annotations     labels.Labels `json:"annotations"`
	State           string        `json:"state"`
	ActiveAt        time.Time     `json:"activeAt"`
	KeepFiringSince time.Time     `json:"keepFiringSince,omitzero"`
	Value           string        `json:"value"`
}

func (e *Evaluator) getAlerts(q *api.Query) (any, error) {
	alerts := []shownAlert{}
	for _, r := range e.rules() {
		if r.isShownTo(q.Reader) {
			alerts = append(alerts, r.show(q.Reader).Alerts...)
		}
	}
	return api.Data(map[string]any{"alerts": alerts}), nil
}

func (e *Evaluator) getRules(q *api.Query) (any, error) {
	f, err := filterOf(q)
	if err != nil {
		return nil, err
	}
	groups := *e.groups.Load()
	if token := q.Form.Get("group_next_token"); token != "" {
		first := slices.IndexFunc(groups, func(g *group) bool { return g.token() == token })
		if first < 0 || f.mostGroups == 0 {
			return nil, api.Invalid("the parameter group_next_token needs group_limit, and must name a present group")
		}
		groups = groups[first:]
	}
	page := struct {
		Groups    []shownGroup `json:"groups"`
		NextToken string       `json:"groupNextToken,omitempty"`
	}{Groups: []shownGroup{}}
	for _, g := range groups {
		shown := g.show(f)
		if len(shown.Rules) == 0 {
			continue
		}
		if f.mostGroups > 0 && len(page.Groups) == f.mostGroups {
			page.NextToken = g.token()
			break
		}
		page.Groups = append(page.Groups, shown)
	}
	return api.Data(page), nil
}

func (g *group) token() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(g.file+";"+g.name))) }

// filter is what a request asks for. An empty list allows all.
type filter struct {
	reader               *access.Reader
	kind                 string
	files, groups, names []string
	selectors            [][]*labels.Matcher
	excludesAlerts       bool
	mostGroups           int
}

func filterOf(q *api.Query) (f filter, err error) {
	f = filter{
		reader: q.Reader,
		kind:   strings.ToLower(q.Form.Get("type")),
		files:  q.Form["file[]"], groups: q.Form["rule_group[]"], names: q.Form["rule_name[]"],
	}
	if !slices.Contains([]string{"", "alert", "record"}, f.kind) {
		return f, api.Invalid("the parameter type must be alert or record, not %.100q", f.kind)
	}
	if err := api.CheckPromQL(q.Form["match[]"]...); err != nil {
		return f, err
	}
	if f.selectors, err = promQL.ParseMetricSelectors(q.Form["match[]"]); err != nil {
		return f, api.Invalid("invalid parameter \"match[]\": %v", err)
	}
	err = cmp.Or(
		api.Param(q, "exclude_alerts", &f.excludesAlerts, strconv.ParseBool, "true or false"),
		q.Count("group_limit", &f.mostGroups))
	return f, err
}

func (f filter) allows(d definition) bool {
	isAmong := func(list []string, name string) bool { return len(list) == 0 || slices.Contains(list, name) }
	fits := func(selector []*labels.Matcher) bool { return labels.Selector(selector).Matches(d.labels) }
	return f.kind != "record" && isAmong(f.files, d.file) && isAmong(f.groups, d.group) && isAmong(f.names, d.name) &&
		(len(f.selectors) == 0 || slices.ContainsFunc(f.selectors, fits))
}

func (g *group) show(f filter) shownGroup {
	shown := shownGroup{Name: g.name, File: g.file, Interval: g.interval.Seconds(), Limit: g.limit}
	for _, r := range g.rules {
		if !r.isShownTo(f.reader) {
			continue
		}
		one := r.show(f.reader)
		shown.EvaluationTime = max(shown.EvaluationTime, one.EvaluationTime) // They run side by side.
		shown.LastEvaluation = records.Later(shown.LastEvaluation, one.LastEvaluation)
		if f.excludesAlerts {
			one.Alerts = nil
		}
		if f.allows(r.definition) {
			shown.Rules = append(shown.Rules, one)
		}
	}
	return shown
}

func (r *rule) show(to *access.Reader) shownRule {
	s, state := r.status.Load(), rules.StateInactive
	shown := shownRule{
		Type: "alerting", Name: r.name, Query: r.expr.String(), Labels: r.labels, Annotations: r.annotations,
		Duration: r.pendFor.Seconds(), KeepFiringFor: r.keepFiringFor.Seconds(), Alerts: []shownAlert{},
		Health: rules.HealthGood, EvaluationTime: s.took.Seconds(), LastEvaluation: s.began.UTC(),
	}
	switch {
	case s.began.IsZero():
		shown.Health, state = rules.HealthUnknown, rules.StateUnknown
	case s.err != nil && to.IsLimited() && !s.isOwnFault:
		shown.Health, shown.LastError = rules.HealthBad, errWithheld.Error()
	case s.err != nil:
		shown.Health, shown.LastError = rules.HealthBad, s.err.Error()
	}
	for _, a := range s.alerts {
		state = max(state, a.State)
		shown.Alerts = append(shown.Alerts, shownAlert{
			Labels: a.Labels, Annotations: a.Annotations, State: a.State.String(), ActiveAt: a.ActiveAt,
			KeepFiringSince: a.KeepFiringSince, Value: strconv.FormatFloat(a.Value, 'e', -1, 64),
		})
	}
	slices.SortFunc(shown.Alerts, func(a, b shownAlert) int { return labels.Compare(a.Labels, b.Labels) })
	shown.State = state.String()
	return shown
}
