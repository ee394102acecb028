package stores

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

// inParts is a size that the SDK uploads in parts.
const inParts = 17 << 20

func refuse(w http.ResponseWriter, r *http.Request, status int, code, message string) bool {
	_, _ = io.Copy(io.Discard, r.Body)
	http.Error(w, fmt.Sprintf("<Error><Code>%s</Code><Message>%s</Message></Error>", code, message), status)
	return false
}

func TestAnAbandonedUploadIsAborted(t *testing.T) {
	for _, cause := range []string{"the content fails", "the caller gives up"} {
		t.Run(cause, func(t *testing.T) {
			var aborts atomic.Int64
			partArrived := make(chan struct{})
			announcePart := sync.OnceFunc(func() { close(partArrived) })
			s := open(t, loopback.S3(t, func(_ http.ResponseWriter, r *http.Request) bool {
				if r.URL.Query().Has("partNumber") {
					announcePart()
				}
				if r.Method == http.MethodDelete && r.URL.Query().Has("uploadId") {
					aborts.Add(1)
				}
				return true
			}))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			require.Error(t, s.Put(ctx, "large", func(w io.Writer) error {
				_, err := w.Write(make([]byte, inParts))
				<-partArrived
				if cause == "the content fails" {
					return errors.New(cause)
				}
				cancel()
				return err
			}))
			require.EqualValues(t, 1, aborts.Load())
			require.Empty(t, keys(t, s, "", true))
		})
	}
}

// conflicting returns a store that answers the first creates of the key "entry" with a conflict.
func conflicting(t *testing.T, conflicts int64) store.Store {
	var creates atomic.Int64
	return open(t, loopback.S3(t, func(w http.ResponseWriter, r *http.Request) bool {
		isCreate := strings.HasSuffix(r.URL.Path, "/entry") && r.Header.Get("If-None-Match") == "*"
		if isCreate && creates.Add(1) <= conflicts {
			return refuse(w, r, http.StatusConflict, "ConditionalRequestConflict", "Try again.")
		}
		return true
	}))
}

func TestACreateIsSentAgainAfterAConflict(t *testing.T) {
	// An object of one part is made only once. S3 wants every part of a larger one again.
	for size, wantCalls := range map[int]int{100: 1, inParts: 3} {
		s, data, calls := conflicting(t, 2), bytes.Repeat([]byte("x"), size), 0
		require.NoError(t, s.Create(t.Context(), "entry", func(w io.Writer) error {
			calls++
			return store.Bytes(data)(w)
		}))
		require.Equal(t, wantCalls, calls)
		stored, err := store.Get(t.Context(), s, "entry")
		require.NoError(t, err)
		require.True(t, bytes.Equal(data, stored))
	}
}

func TestALastingConflictIsNotTakenForAnExistingObject(t *testing.T) {
	err := conflicting(t, 5).Create(t.Context(), "entry", text("x"))
	require.ErrorContains(t, err, "ConditionalRequestConflict")
	require.NotErrorIs(t, err, store.ErrExists)
}

func TestAListingIsInOrderThoughTheStoreGivesNone(t *testing.T) {
	s := open(t, loopback.S3(t, func(w http.ResponseWriter, r *http.Request) bool {
		names, next := []string{"c", "a"}, "<NextContinuationToken>2</NextContinuationToken>"
		if r.URL.Query().Has("continuation-token") {
			names, next = []string{"d", "b"}, ""
		}
		fmt.Fprint(w, "<ListBucketResult>", next)
		for _, name := range names {
			fmt.Fprintf(w, "<Contents><Key>otel/%s</Key>", name)
			fmt.Fprint(w, "<LastModified>2026-01-01T00:00:00Z</LastModified></Contents>")
		}
		fmt.Fprint(w, "</ListBucketResult>")
		return false
	}))
	require.Equal(t, []string{"a", "b", "c", "d"}, keys(t, s, "", true))
	require.Equal(t, []string{"a", "b", "c", "d"}, keys(t, s, "", false))
	require.Equal(t, []string{"c", "d"}, keysIn(t, s, store.Range{After: "b"}))
	_, err := s.ListRange(t.Context(), store.Range{Limit: 2})
	require.ErrorIs(t, err, store.ErrNoRange)
}

func TestS3IsToldWhereARangeBegins(t *testing.T) {
	var startAfter atomic.Value
	s := open(t, loopback.S3(t, func(_ http.ResponseWriter, r *http.Request) bool {
		startAfter.Store(r.URL.Query().Get("start-after"))
		return true
	}))
	require.Empty(t, keysIn(t, store.Sub(s, "logs"), store.Range{Prefix: "log/0", After: "42"}))
	require.Equal(t, "otel/logs/log/042", startAfter.Load())
}

func TestARefusedRangeIsToldFromADenial(t *testing.T) {
	for status, noRange := range map[int]bool{
		http.StatusBadRequest: true, http.StatusNotImplemented: true, http.StatusForbidden: false,
	} {
		s := open(t, loopback.S3(t, func(w http.ResponseWriter, r *http.Request) bool {
			return refuse(w, r, status, "Refused", "No.")
		}))
		_, err := s.ListRange(t.Context(), store.Range{Prefix: "log/0", After: "42"})
		require.Error(t, err)
		require.Equal(t, noRange, errors.Is(err, store.ErrNoRange), status)
	}
}

func TestAStoreWithoutChecksumsLeavesStandardErrorEmpty(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	defer log.Close()
	original := os.Stderr
	os.Stderr = log // The SDK picks its log when a store is opened.
	s := open(t, loopback.S3(t, nil)+"&request_checksum_calculation=when_required")
	os.Stderr = original

	testReads(t, store.Sub(s, "reads"))
	testLists(t, store.Sub(s, "lists"))
	testStreams(t, store.Sub(s, "streams"))
	logged, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	require.Empty(t, string(logged))
}

func TestARefusalOfChecksumsNamesTheOptionThatMendsIt(t *testing.T) {
	url := loopback.S3(t, func(w http.ResponseWriter, r *http.Request) bool {
		for header := range r.Header {
			if strings.Contains(header, "Checksum") {
				return refuse(w, r, http.StatusBadRequest, "InvalidArgument", "Unsupported header "+header)
			}
		}
		return true
	})
	for _, size := range []int{1, inParts} {
		const forWrites = "request_checksum_calculation=when_required"
		content := store.Bytes(make([]byte, size))
		require.ErrorContains(t, open(t, url).Put(t.Context(), "entry", content), forWrites)
		require.NoError(t, open(t, url+"&"+forWrites).Put(t.Context(), "entry", content))
	}
	const forReads = "response_checksum_validation=when_required"
	_, err := store.Get(t.Context(), open(t, url), "entry")
	require.ErrorContains(t, err, forReads)
	_, err = store.Get(t.Context(), open(t, url+"&"+forReads), "entry")
	require.NoError(t, err)
}

func TestOtherRefusalsGiveNoAdviceOnChecksums(t *testing.T) {
	for code, message := range map[string]string{"AccessDenied": "No.", "BadDigest": "The checksum did not match."} {
		s := open(t, loopback.S3(t, func(w http.ResponseWriter, r *http.Request) bool {
			return refuse(w, r, http.StatusBadRequest, code, message)
		}))
		err := s.Put(t.Context(), "checksum", text("x"))
		require.ErrorContains(t, err, code)
		require.NotContains(t, err.Error(), "when_required")
	}
}
