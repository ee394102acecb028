package status

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/version"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/preview"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

type object = map[string]any

func answer(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // It fails only if the caller has gone.
}

// orNull gives JSON's null for a zero value.
func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func errorText(err error) any {
	if err == nil {
		return nil
	}
	return err.Error()
}

func (s *Server) getTables(w http.ResponseWriter, _ *http.Request) {
	tables := []object{}
	for _, t := range s.service.Engine.Status().Tables {
		aside := t.SetAside
		table := object{
			"name": t.Name, "version": nil, "files": nil,
			"waiting":     object{"records": t.Waiting.Records, "bytes": t.Waiting.Bytes},
			"imported":    object{"records": t.Imported.Records, "bytes": t.Imported.Bytes, "files": t.Imported.Files},
			"last_commit": orNull(t.LastCommit.UTC()), "last_error": errorText(t.Err),
			"set_aside": object{"records": aside.Records, "files": aside.Files, "last": orNull(t.LastSetAside)},
			"problems":  t.Problems, "rate": s.rates.of(t.Name),
		}
		if t.Version >= 0 {
			table["version"], table["files"] = t.Version, t.Files
		}
		tables = append(tables, table)
	}
	answer(w, tables)
}

func (s *Server) publicURL() string { return strings.TrimRight(s.config.PublicURL, "/") }

func (s *Server) getStreams(w http.ResponseWriter, _ *http.Request) {
	streams := []object{}
	for _, stream := range s.streams {
		streams = append(streams, object{
			"project": stream.Project, "source": stream.Source,
			"base_url": s.publicURL() + "/otlp/" + stream.Project + "/" + stream.Source,
		})
	}
	answer(w, streams)
}

func (s *Server) getStatus(w http.ResponseWriter, _ *http.Request) {
	config, state := s.service.Settings, s.service.Engine.Status()
	jobs := []object{}
	for _, run := range s.service.Jobs() {
		jobs = append(jobs, object{
			"name": run.Name, "finished": run.Finished.UTC(), "summary": run.Summary, "error": errorText(run.Err),
		})
	}
	answer(w, object{
		"version": version.String(), "lake": s.service.Lake.URL(""), "public_url": s.publicURL(),
		"format": service.TableFormat(config), "ack": strings.ToLower(config.Ack),
		"jobs": jobs, "goroutines": runtime.NumGoroutine(), "rate_seconds": sampleEvery.Seconds(),
		"commit": object{
			"interval_seconds": config.CommitInterval().Seconds(),
			"bytes":            config.Commit.Size, "records": config.Commit.Records,
		},
		"journal": object{"bytes": state.JournalBytes, "max_bytes": state.JournalLimit, "refusing": state.Refusing},
	})
}

const flushLimit = time.Minute

func (s *Server) flush(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), flushLimit)
	defer cancel()
	if err := s.service.Engine.Flush(ctx); err != nil {
		http.Error(w, "Not everything is committed yet: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// The limits of a payload test: what it reads, and what it answers.
const (
	payloadLimit = 1 << 20
	answerLimit  = 16 << 20
)

// testPayload answers with the rows that a request would become, and stores nothing.
func (s *Server) testPayload(w http.ResponseWriter, r *http.Request) {
	signal, err := request.ParseSignal(r.PathValue("signal"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, payloadLimit))
	if errors.As(err, new(*http.MaxBytesError)) {
		http.Error(w, "A payload test takes at most 1 MiB.", http.StatusRequestEntityTooLarge)
		return
	}
	var payload *request.Request
	if err == nil {
		payload, err = decode(signal, r.Header.Get("Content-Type"), body)
	}
	if err != nil {
		http.Error(w, fmt.Sprintf("This is no OTLP request of %s: %v", signal, err), http.StatusBadRequest)
		return
	}
	payload.Envelope = request.NewEnvelope()
	payload.Stream = preview.ParseStream(r.URL.Query().Get("stream"))
	for _, known := range s.streams {
		if known.Project == payload.Stream.Project && known.Source == payload.Stream.Source {
			payload.Stream = known // It has the workspace too.
			break
		}
	}
	results, size := []preview.Row{}, 0
	err = preview.Rows(s.service.Tables, payload, func(string, rows.Problem) {}, func(row preview.Row) bool {
		results = append(results, row)
		size += len(row.Row)
		return size <= answerLimit && r.Context().Err() == nil
	})
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case size > answerLimit:
		http.Error(w, "The rows would take more than 16 MiB. Try fewer records.", http.StatusRequestEntityTooLarge)
	default:
		answer(w, results)
	}
}

func decode(signal request.Signal, contentType string, body []byte) (*request.Request, error) {
	if strings.Contains(contentType, "protobuf") {
		return request.FromProto(signal, body)
	}
	return request.FromJSON(signal, bytes.TrimPrefix(body, []byte("\uFEFF")))
}
