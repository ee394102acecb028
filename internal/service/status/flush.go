package status

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
)

const (
	flushLimit = time.Minute
	flushCheck = 250 * time.Millisecond
)

// flush commits all that waits. With ?wait=working it does not wait for the tables that are known to fail.
func (s *Server) flush(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), flushLimit)
	defer cancel()
	began, flushed := time.Now(), make(chan error, 1)
	go func() { flushed <- s.service.Engine.Flush(ctx) }()
	var checks <-chan time.Time
	if r.URL.Query().Get("wait") == "working" {
		checks = time.Tick(flushCheck)
	}
	for {
		select {
		case <-checks:
			if onlyFailingTablesWait(s.service.Engine.Status(), began) {
				cancel()
			}
		case err := <-flushed:
			if err == nil {
				w.WriteHeader(http.StatusNoContent)
				return
			}
			http.Error(w, "Not everything is committed yet: "+s.whyNotFlushed(err), http.StatusServiceUnavailable)
			return
		}
	}
}

// onlyFailingTablesWait reports whether some records from before a moment still wait, and all in failing tables.
func onlyFailingTablesWait(state ingest.Status, before time.Time) (failing bool) {
	for _, t := range state.Tables {
		if t.Waiting.Records == 0 || t.Oldest.After(before) {
			continue
		}
		if t.Err == nil {
			return false
		}
		failing = true
	}
	return failing
}

func (s *Server) whyNotFlushed(err error) string {
	var failures []error
	for _, t := range s.service.Engine.Status().Tables {
		if t.Err != nil && t.Waiting.Records > 0 {
			failures = append(failures, fmt.Errorf("table %s: %w", t.Name, t.Err))
		}
	}
	switch {
	case len(failures) > 0:
		return errors.Join(failures...).Error()
	case errors.Is(err, context.DeadlineExceeded):
		return "the tables are still at work after a minute"
	}
	return err.Error()
}
