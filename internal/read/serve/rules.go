package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// ruleTurns is how many queries of rules run at once. These turns are their own, so that rules and dashboards
// never wait for each other. There are two, so that one slow rule does not delay the others.
const ruleTurns = 2

// LoadRules reads the rule files, and runs their rules from now on. If a file is bad, the present rules go on.
func (s *Server) LoadRules() error { return s.rules.Load() }

// ruleTable implements alerting.Table. It asks an API's route for instant queries,
// so a rule gets the very answer that a dashboard would, under the same limits.
type ruleTable struct {
	route
	turns *turns
}

func (s *Server) newRuleTable(a api.API, path string, turns *turns) *ruleTable {
	t, ask := &ruleTable{turns: turns}, a.Routes[path]
	a.Name = "rules"
	t.route = route{s, a, func(ctx context.Context, q *api.Query) (any, error) {
		if err := t.checkExists(); err != nil {
			return nil, err
		}
		return ask(ctx, q)
	}}
	return t
}

// checkExists keeps a table that has vanished, as with a disk that is no longer mounted, from being taken for empty.
func (t *ruleTable) checkExists() error {
	for _, member := range t.tables[t.api.Signal].members {
		if member.hasVanished() {
			return fmt.Errorf("table %s has vanished from %s; if that is meant, restart the server",
				member.source.Name, t.config.Root.URL(""))
		}
	}
	return nil
}

func (t *ruleTable) Snapshot(ctx context.Context) (*table.Snapshot, error) {
	signal, patience := t.api.Signal, t.config.Limits.Time
	names := strings.Join(t.config.Tables[signal], " or ")
	slow := fmt.Errorf("the log of table %s was not read within %v", names, patience)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, slow)
	defer cancel()
	now, err := t.tables[signal].since(ctx, time.Now().Add(-1), access.Anyone)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return now.Snapshot, t.checkExists()
}

func (t *ruleTable) Query(ctx context.Context, name, text string, at time.Time) (_ promql.Vector, err error) {
	defer func() { // The HTTP server's recovery does not reach a rule, and a restart would take the same step again.
		if cause := recover(); cause != nil {
			message := fmt.Sprint("the query has panicked: ", cause)
			err = &api.Error{Status: http.StatusInternalServerError, Message: message}
		}
	}()
	reader := access.Anyone
	if name != "" {
		if reader = t.readers.Load().Named(name); reader == nil {
			return nil, api.Invalid("the rule names the reader %q, which --access does not have", name)
		}
	}
	endTurn, err := t.turns.take(ctx, "", false)
	if err != nil {
		return nil, err
	}
	defer endTurn()
	ctx, cancel := context.WithTimeoutCause(ctx, t.config.Limits.Time, t.config.Limits.TooSlow())
	defer cancel()
	form := url.Values{"query": {text}, "time": {at.UTC().Format(time.RFC3339Nano)}}
	body, err := t.answer(ctx, &http.Request{URL: &url.URL{}, Form: form}, reader, &cost{})
	if err != nil {
		return nil, err
	}
	answer, err := encode(http.StatusOK, body)
	if err != nil {
		return nil, err
	}
	return decodeVector(answer.data)
}

// decodeVector takes a scalar for a vector of one sample, as Prometheus's rules do.
func decodeVector(data []byte) (vector promql.Vector, err error) {
	var answer struct {
		Data struct {
			ResultType model.ValueType
			Result     json.RawMessage
		}
	}
	if err := json.Unmarshal(data, &answer); err != nil {
		return nil, err
	}
	if answer.Data.ResultType == model.ValScalar {
		var scalar model.Scalar
		err = json.Unmarshal(answer.Data.Result, &scalar)
		return promql.Vector{{T: int64(scalar.Timestamp), F: float64(scalar.Value)}}, err
	}
	var samples []struct {
		Metric labels.Labels
		Value  model.SamplePair
	}
	err = json.Unmarshal(answer.Data.Result, &samples)
	for _, s := range samples {
		vector = append(vector, promql.Sample{Metric: s.Metric, T: int64(s.Value.Timestamp), F: float64(s.Value.Value)})
	}
	return vector, err
}

// stateRoute answers from the server's memory, and so needs no turn.
type stateRoute struct {
	route
	get func(*api.Query) (any, error)
}

func (r stateRoute) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var body any
	err := readForm(w, request)
	if err == nil {
		body, err = r.get(&api.Query{Request: request, Reader: readerOf(request)})
	}
	r.replyWith(request, body, err).send(w)
}
