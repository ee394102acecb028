package status

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strconv"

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
	for _, known := range s.streams {
		if known.String() == name {
			return known
		}
	}
	return request.ParseStream(name)
}

// testPayload answers with all the rows that the running tables would get if the receiver got this request.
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
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, payloadLimit))
	if err == nil {
		post := preview.Post{Signal: signal, Body: body, JSON: isJSON(r, body)}
		err = test.Receive(r.Context(), post, func(text string) {
			w.Header().Add("Lakehouse-Warning", strconv.QuoteToASCII(text))
		})
	}
	switch {
	case errors.As(err, new(*http.MaxBytesError)), errors.Is(err, preview.ErrTooLarge):
		refuseLargePayload(w)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case size > answerLimit:
		http.Error(w, "The rows would take more than 16 MiB. Try fewer records.", http.StatusRequestEntityTooLarge)
	default:
		answer(w, results)
	}
}

// isJSON goes by the Content-Type, as the receiver does. It forgives one that the receiver would not take at all.
func isJSON(r *http.Request, body []byte) bool {
	switch kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind {
	case "application/json":
		return true
	case "application/x-protobuf":
		return false
	}
	return json.Valid(body) || bytes.HasPrefix(bytes.TrimPrefix(body, []byte("\uFEFF")), []byte("{"))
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
	// Error is why the receiver would refuse the payload. There are then no rows.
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
	test, err := s.prepare(r.Context(), asked.Table, result)
	if err != nil {
		http.Error(w, "The table cannot be used: "+withoutTableKey(err), http.StatusBadRequest)
		return
	}
	test.Stream, test.MaxBytes = s.streamNamed(asked.Stream), payloadLimit
	test.Report = preview.EachProblemOnce(result.warn)
	test.Show = func(row preview.Row) bool {
		result.Rows, size = append(result.Rows, row), size+len(row.Row)
		return len(result.Rows) < drawnRows && size < drawnBytes
	}
	post := preview.PostOfJSON([]byte(asked.Payload))
	if err := test.Receive(r.Context(), post, result.warn); err != nil {
		result.Error = err.Error()
	} else if result.WhyNoRows = test.WhyNoRows(); test.Records == 0 {
		result.WhyNoRows = "The receiver would find no records in the payload."
	}
	result.Total = test.Rows
	answer(w, result)
}

var tableKey = regexp.MustCompile(`(?m)^tables\[\d+\] \(.*?\): `)

// withoutTableKey leaves out a fault's place in the config, which a draft does not have yet.
func withoutTableKey(err error) string { return tableKey.ReplaceAllString(err.Error(), "") }

// prepare returns a test of the draft alone, or without one of every table. It fills in the YAML and first warnings.
func (s *Server) prepare(ctx context.Context, draft *preview.Draft, result *previewed) (_ *preview.Test, err error) {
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
		if err := preview.CheckRestart(ctx, s.service, tables[0], result.warn); err != nil {
			return nil, err
		}
	}
	for _, t := range tables {
		for _, text := range programs[t.Name] {
			result.warn(text)
		}
	}
	return &preview.Test{Tables: tables}, nil
}
