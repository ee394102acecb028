package api

import (
	"encoding/json"
	"strconv"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Success is an answer of the Prometheus and Loki APIs.
type Success struct {
	Status   string   `json:"status"`
	Data     any      `json:"data"`
	Warnings []string `json:"warnings,omitempty"`
	Infos    []string `json:"infos,omitempty"`
}

// Data returns an answer without warnings.
func Data(data any) Success { return Success{Status: "success", Data: data} }

// List is Data for a list, which must never be null.
func List[T any](items []T) Success { return Data(append([]T{}, items...)) }

// Evaluated encodes the value of a query about time series. Both APIs have one form for it.
func Evaluated(budget *records.Budget, value parser.Value, warnings, infos []string) (JSON, error) {
	b := []byte(`{"status":"success","data":{"resultType":"` + string(value.Type()) + `","result":`)
	var err error
	switch value := value.(type) {
	case promql.Matrix:
		b, err = appendMatrix(b, value, budget)
	case promql.Vector:
		b, err = appendJSON(b, append([]promql.Sample{}, value...))
	default:
		b, err = appendJSON(b, value)
	}
	b = append(b, '}')
	if len(warnings) > 0 {
		b, _ = appendJSON(append(b, `,"warnings":`...), warnings)
	}
	if len(infos) > 0 {
		b, _ = appendJSON(append(b, `,"infos":`...), infos)
	}
	return append(b, '}'), err
}

func appendJSON(b []byte, value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	return append(b, encoded...), err
}

// appendMatrix writes the points itself. Their own MarshalJSON takes longer than the query.
func appendMatrix(b []byte, matrix promql.Matrix, budget *records.Budget) (_ []byte, err error) {
	b = append(b, '[')
	for i, series := range matrix {
		before := len(b)
		if i > 0 {
			b = append(b, ',')
		}
		b, err = appendJSON(b, promql.Series{Metric: series.Metric, Histograms: series.Histograms})
		if err != nil {
			return nil, err
		}
		if len(series.Floats) > 0 {
			b = append(b[:len(b)-len("}")], `,"values":`...)
			b = append(appendPoints(b, series.Floats), '}')
		}
		if err := budget.Hold(len(b) - before); err != nil {
			return nil, err
		}
	}
	return append(b, ']'), nil
}

func appendPoints(b []byte, points []promql.FPoint) []byte {
	b = append(b, '[')
	for i, point := range points {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, '[')
		if point.T%1000 == 0 {
			b = strconv.AppendInt(b, point.T/1000, 10)
		} else {
			b = strconv.AppendFloat(b, float64(point.T)/1e3, 'f', -1, 64)
		}
		b = strconv.AppendFloat(append(b, `,"`...), point.F, 'f', -1, 64)
		b = append(b, `"]`...)
	}
	return append(b, ']')
}
