package status

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/version"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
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
	s.versions.refresh()
	tables := []object{}
	for _, t := range s.service.Engine.Status().Tables {
		stored, aside, log := t.Committed, t.SetAside, s.versions.of(t)
		table := object{
			"name": t.Name, "version": nil, "files": nil,
			"waiting":     object{"records": t.Waiting.Records, "bytes": t.Waiting.Bytes},
			"imported":    object{"records": stored.Records, "bytes": stored.Bytes, "files": stored.Files},
			"last_commit": orNull(t.LastCommit.UTC()), "last_error": errorText(log.err),
			"set_aside": object{"records": aside.Records, "files": aside.Files, "last": orNull(t.LastSetAside)},
			"problems":  t.Problems, "problems_in": problemsIn(t), "rate": s.rates.of(t.Name),
			"refused": t.Refused, "dropped": t.Dropped,
		}
		if log.number >= 0 {
			table["version"], table["files"] = log.number, log.files
		}
		tables = append(tables, table)
	}
	answer(w, tables)
}

func problemsIn(t ingest.TableStatus) []object {
	inOrder := func(a, b ingest.ProblemPlace) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Subject, b.Subject))
	}
	problems := []object{}
	for _, place := range slices.SortedFunc(maps.Keys(t.ProblemsIn), inOrder) {
		problems = append(problems, object{"kind": place.Kind, "in": place.Subject, "count": t.ProblemsIn[place]})
	}
	return problems
}

func (s *Server) urlOf(stream request.Stream) string {
	return s.publicURL() + "/otlp/" + stream.String()
}

func (s *Server) publicURL() string { return strings.TrimRight(s.config.PublicURL, "/") }

func (s *Server) getStreams(w http.ResponseWriter, _ *http.Request) {
	streams := []object{}
	for _, stream := range s.streams {
		streams = append(streams, object{
			"project": stream.Project, "source": stream.Source, "base_url": s.urlOf(stream),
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
	var untaken int64
	for _, records := range state.Untaken {
		untaken += records
	}
	holder := "journal"
	if config.AwaitsCommit() {
		holder = "in_memory"
	}
	answer(w, object{
		"version": version.String(), "lake": s.service.Lake.URL(""), "public_url": s.publicURL(),
		"format": service.TableFormat(config), "ack": strings.ToLower(config.Ack),
		"jobs": jobs, "goroutines": runtime.NumGoroutine(), "rate_seconds": sampleEvery.Seconds(),
		"started": s.started.UTC(), "now": time.Now().UTC(),
		"accepted_records": state.Accepted, "untaken_records": untaken, "refused": s.refusals(state),
		"when_unavailable": strings.ToLower(config.WhenUnavailable),
		"dropped":          object{"records": state.Dropped, "last": timeAndCause(state.LastDrop)},
		"commit": object{
			"interval_seconds": config.CommitInterval().Seconds(),
			"bytes":            config.Commit.Size, "records": config.Commit.Records,
		},
		holder: object{"bytes": state.JournalBytes, "max_bytes": state.JournalLimit, "refusing": state.Refusing},
	})
}

// refusals counts the requests that were turned away, here or by the streams' extension.
func (s *Server) refusals(state ingest.Status) object {
	var wrongSecret, wrongPath int64
	for _, lister := range s.listers {
		counts := lister.Refusals()
		wrongSecret, wrongPath = wrongSecret+counts.Secret, wrongPath+counts.Path
	}
	return object{
		"requests": state.RefusedRequests, "last": timeAndCause(state.LastRefusal),
		"wrong_secret": wrongSecret, "wrong_path": wrongPath,
	}
}

func timeAndCause(r *ingest.Refusal) any {
	if r == nil {
		return nil
	}
	return object{"time": r.Time.UTC(), "cause": r.Cause.Error()}
}
