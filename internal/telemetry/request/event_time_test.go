package request_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

func TestAWrongTimeCountsAsMissing(t *testing.T) {
	const day = 24 * time.Hour
	year2000 := pcommon.NewTimestampFromTime(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))
	for _, c := range []struct {
		name  string
		times sent
		want  pcommon.Timestamp
		wrong bool
	}{
		{"its own", sent{after(-day), 5}, after(-day), false},
		{"observed", sent{0, after(-day)}, after(-day), false},
		{"none", sent{}, after(0), false},
		{"the earliest", sent{year2000}, year2000, false},
		{"the latest", sent{after(day)}, after(day), false},
		{"too early", sent{year2000 - 1}, after(0), true},
		{"too late", sent{after(day + time.Microsecond)}, after(0), true},
		{"milliseconds", sent{1_767_268_800_000, after(-time.Hour)}, after(-time.Hour), true},
		{"observed by uptime", sent{0, 93e9}, after(0), true},
		{"beyond a long", sent{math.MaxUint64, math.MaxInt64}, after(0), true},
	} {
		log := logsAt(c.times)
		require.EqualValues(t, c.want/1000, log.EventMicros(), c.name)
		require.Equal(t, c.wrong, log.HasWrongTime(), c.name)
	}
}

func TestACollectorWhoseClockIsNotSetBelievesItsSenders(t *testing.T) {
	log := logsAt(sent{after(0)})
	log.Time = time.Unix(93, 0)
	require.Equal(t, noon.UnixMicro(), log.EventMicros())
}
