package readtest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle/needletest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Straw is a log of a Haystack.
type Straw struct {
	Time          time.Time
	Body          string
	Resource, Own map[string]string
}

// Haystack has a few logs with awkward texts, among enough others for a merged file to get an index.
type Haystack struct {
	needletest.Maker
	Awkward []Straw
	// All are in order of time. Each request's are a row group that a join keeps.
	All      []Straw
	Requests []*request.Request
}

// StrawKeys are those of the awkward logs' own attributes. The last one hides one of the resource's.
var StrawKeys = []string{"user.id", "note", "zone"}

// NewHaystack makes one up, whose logs are a millisecond apart.
func NewHaystack(seed uint64, start time.Time) *Haystack {
	const groups, awkwardLogs = 4, 12
	h := &Haystack{Maker: needletest.Maker{Rand: rand.New(rand.NewPCG(seed, 0))}}
	for range groups {
		r := request.New(request.Logs)
		for i := range awkwardLogs {
			service := needletest.OneOf(h.Rand, "cart", "shop", "")
			at := h.appendResource(r, map[string]string{"service.name": service, "zone": h.Text(2), "app": h.Text(1)})
			own := map[string]string{}
			for range h.IntN(3) {
				own[needletest.OneOf(h.Rand, StrawKeys...)] = h.Text(3)
			}
			h.Awkward = append(h.Awkward, h.appendLog(at, start, h.Text(6), own))
			for range table.LargeGroupRows/awkwardLogs + i%2 {
				body := fmt.Sprintf("z%016x%016x%016x%016x", h.Uint64(), h.Uint64(), h.Uint64(), h.Uint64())
				h.appendLog(at, start, body, nil)
			}
		}
		h.Requests = append(h.Requests, r)
	}
	return h
}

type resourceLogs struct {
	plog.LogRecordSlice
	attributes map[string]string
}

func (h *Haystack) appendResource(r *request.Request, attributes map[string]string) resourceLogs {
	at := r.AppendScope("", "")
	put(at.Resource.Attributes(), attributes)
	return resourceLogs{at.ScopeLogs.LogRecords(), attributes}
}

func (h *Haystack) appendLog(to resourceLogs, start time.Time, body string, own map[string]string) Straw {
	straw := Straw{start.Add(time.Duration(len(h.All)) * time.Millisecond), body, to.attributes, own}
	log := to.AppendEmpty()
	log.SetTimestamp(pcommon.NewTimestampFromTime(straw.Time))
	log.SetSeverityNumber(plog.SeverityNumber(len(h.All) % 3 * 8))
	log.Body().SetStr(body)
	put(log.Attributes(), own)
	h.All = append(h.All, straw)
	return straw
}

func put(into pcommon.Map, attributes map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		into.PutStr(key, attributes[key])
	}
}

// SomeText returns the body of one of the awkward logs, or the value of one of its attributes.
func (h *Haystack) SomeText() string {
	straw := needletest.OneOf(h.Rand, h.Awkward...)
	return needletest.OneOf(h.Rand, straw.Body, straw.Body, straw.Own["note"], straw.Resource["zone"])
}

// EachState commits the logs to the Delta table "logs", and runs a test on it three times: while its files are fresh
// and have no index, once they are joined, and once they are sorted.
func (h *Haystack) EachState(t *testing.T, root store.Store, schemaName string, test func(t *testing.T)) {
	ref := table.Delta.Ref("logs")
	for _, r := range h.Requests {
		Commit(t, root, ref, schemaName, r)
	}
	t.Run("fresh", test)
	for _, state := range []string{"joined", "sorted"} {
		from := tabletest.Open(t, root, ref.Name)
		rewrite := table.Rewrite{From: from, Inputs: from.Files, Tier: 1, Join: state == "joined"}
		merged, err := laketable.New(root, ref, 0).Rewrite(t.Context(), rewrite)
		require.NoError(t, err)
		require.Contains(t, merged.Index, `"start"`)
		t.Run(state, test)
	}
}
