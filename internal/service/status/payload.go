package status

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/service/preview"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// The limits of a payload test: what it reads, what it answers, and what the page draws.
const (
	payloadLimit = 1 << 20
	answerLimit  = 16 << 20
	drawnRows    = 100
	drawnBytes   = 1 << 20
	mostWarnings = 50
)

func refuseLargePayload(w http.ResponseWriter) {
	http.Error(w, "A payload test takes at most 1 MiB. `lakehouse test` takes any file.",
		http.StatusRequestEntityTooLarge)
}

// readJSON reads a request's body into a value. If it cannot, it answers, and returns false.
func readJSON(w http.ResponseWriter, r *http.Request, into any) bool {
	const escaped = 4 * payloadLimit // A payload grows when it is put in a string.
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, escaped)).Decode(into)
	if errors.As(err, new(*http.MaxBytesError)) {
		refuseLargePayload(w)
	} else if err != nil {
		http.Error(w, "The request is not the JSON that this route takes: "+err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

// streamNamed returns a stream with its workspace, if it is a known one.
func (s *Server) streamNamed(name string) request.Stream {
	stream := preview.ParseStream(name)
	for _, known := range s.streams {
		if known.Project == stream.Project && known.Source == stream.Source {
			return known
		}
	}
	return stream
}

// testPayload answers with all the rows that a payload would give in the running tables.
func (s *Server) testPayload(w http.ResponseWriter, r *http.Request) {
	signal, err := request.ParseSignal(r.PathValue("signal"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	results, size := []preview.Row{}, 0
	test := preview.Test{
		Tables: s.service.Tables, Stream: s.streamNamed(r.URL.Query().Get("stream")), MaxBytes: payloadLimit,
		Report: func(string, rows.Problem) {},
		Show: func(row preview.Row) bool {
			results, size = append(results, row), size+len(row.Row)
			return size <= answerLimit
		},
	}
	test.Decoder.Signal = &signal
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, payloadLimit))
	if err == nil {
		err = test.Run(r.Context(), bytes.NewReader(body))
	}
	switch {
	case errors.As(err, new(*http.MaxBytesError)), errors.Is(err, preview.ErrTooLarge):
		refuseLargePayload(w)
	case err != nil:
		http.Error(w, fmt.Sprintf("This is no OTLP request of %s: %v", signal, err), http.StatusBadRequest)
	case size > answerLimit:
		http.Error(w, "The rows would take more than 16 MiB. Try fewer records.", http.StatusRequestEntityTooLarge)
	default:
		answer(w, results)
	}
}

func (s *Server) getDrafts(w http.ResponseWriter, _ *http.Request) {
	var drafts []preview.Draft
	for _, t := range s.service.DeclaredTables() {
		drafts = append(drafts, preview.DraftOf(t))
	}
	answer(w, drafts)
}

// previewed is the answer to the page's payload test.
type previewed struct {
	Rows      []preview.Row `json:"rows"` // the first ones
	Total     int           `json:"total"`
	WhyNoRows string        `json:"why_no_rows"`
	Warnings  []string      `json:"warnings"`
	// Error is where the payload stopped making sense. The rows are those before it.
	Error string `json:"error"`
	YAML  string `json:"yaml"`
}

func (p *previewed) warn(text string) {
	if len(p.Warnings) < mostWarnings {
		p.Warnings = append(p.Warnings, text)
	} else if len(p.Warnings) == mostWarnings {
		p.Warnings = append(p.Warnings, "There are more warnings. `lakehouse test` prints them all.")
	}
}

// preview tries a payload on the configured tables, or on the draft of one. It changes no setting.
func (s *Server) preview(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Payload, Stream string
		Table           *preview.Draft
	}
	if !readJSON(w, r, &asked) {
		return
	}
	if len(asked.Payload) > payloadLimit {
		refuseLargePayload(w)
		return
	}
	result, size := &previewed{Rows: []preview.Row{}, Warnings: []string{}}, 0
	test, err := s.prepare(asked.Table, result)
	if err != nil {
		http.Error(w, "The table cannot be used: "+withoutTableKey(err), http.StatusBadRequest)
		return
	}
	test.Stream, test.MaxBytes = s.streamNamed(asked.Stream), payloadLimit
	test.Report = preview.EachProblemOnce(result.warn)
	test.Decoder.LeftOut = func(line int, what string) { result.warn(fmt.Sprintf("line %d: %s", line, what)) }
	test.Show = func(row preview.Row) bool {
		result.Rows, size = append(result.Rows, row), size+len(row.Row)
		return len(result.Rows) < drawnRows && size < drawnBytes
	}
	if err := test.Run(r.Context(), strings.NewReader(asked.Payload)); err != nil {
		result.Error = err.Error()
	} else {
		result.WhyNoRows = test.WhyNoRows()
	}
	result.Total = test.Rows
	answer(w, result)
}

var tableKey = regexp.MustCompile(`(?m)^tables\[\d+\] \(.*?\): `)

// withoutTableKey leaves out a fault's place in the config, which a draft does not have yet.
func withoutTableKey(err error) string { return tableKey.ReplaceAllString(err.Error(), "") }

// prepare returns a test of the draft alone, or without one of every table. It fills in the YAML and first warnings.
func (s *Server) prepare(draft *preview.Draft, result *previewed) (_ *preview.Test, err error) {
	lake, at := *s.service.Settings, 0
	if draft != nil {
		if lake.Tables, at, err = draft.Into(s.service.DeclaredTables()); err != nil {
			return nil, err
		}
		if result.YAML, err = preview.YAML(lake.Tables); err != nil {
			return nil, err
		}
	}
	tables, programs, err := preview.PlainTables(lake)
	if err != nil {
		return nil, err
	}
	if draft != nil {
		tables = tables[at : at+1]
	}
	for _, t := range tables {
		for _, text := range programs[t.Name] {
			result.warn(text)
		}
	}
	return &preview.Test{Tables: tables}, nil
}
