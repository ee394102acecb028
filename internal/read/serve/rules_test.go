package serve

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

func TestAPanicInARulesQueryFailsOnlyThatEvaluation(t *testing.T) {
	config := Config{Root: tabletest.Memory(), Limits: records.DefaultLimits, Log: slog.New(slog.DiscardHandler)}
	config.Tables[request.Logs] = []string{request.Logs.String()}
	s := New(config)
	defer s.Close()
	broken := api.API{Signal: request.Logs, Routes: map[string]api.Handler{
		"/": func(context.Context, *api.Query) (any, error) { panic("a bug") },
	}}
	logs := s.newRuleTable(broken, "/", newTurns(1))
	for range 2 { // The turn is given back.
		_, err := logs.Query(t.Context(), "", "", time.Now())
		require.ErrorContains(t, err, "a bug")
		require.ErrorAs(t, err, new(*api.Error), "the rule must go on to its next step")
	}
}
