package digests

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// storedRun is of version 1. Never change it.
const storedRun = "AQIBAgMEBQYHCAkK//79/Pv6+fj39oCg1e3uZrcXBw6Ai88FEgA="

var storedRequests = []table.Request{
	{
		Digest: [16]byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, Accepted: time.UnixMilli(1_767_225_600_000),
		Partition: 7, Offset: 9,
	},
	{Digest: [16]byte{255, 254, 253, 252, 251, 250, 249, 248, 247, 246}, Accepted: time.UnixMilli(1_767_225_598_500)},
}

func TestARunIsWrittenAndReadAsItWasStored(t *testing.T) {
	require.Equal(t, storedRun, base64.StdEncoding.EncodeToString(Info(storedRequests)[infoField].([]byte)))
	one, _ := base64.StdEncoding.DecodeString(storedRun)
	runs, err := runsIn(append(one, one...))
	require.NoError(t, err)
	require.Len(t, runs, 2)
	require.Equal(t, period{1_767_225_598_500, 1_767_225_600_000}, runs[1].period)
	require.Equal(t, storedRequests[1].Digest[:digestSize], runs[1].digests[digestSize:])
	read := offsets{}
	read.addRuns(runs...)
	require.Equal(t, offsets{7: {{slot: 5_890_752, low: 9, high: 9}}}, read)
}

func FuzzRuns(f *testing.F) {
	one, _ := base64.StdEncoding.DecodeString(storedRun)
	f.Add(one)
	f.Add(one[:len(one)-1])
	f.Add([]byte{runVersion, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01})
	f.Fuzz(func(t *testing.T, data []byte) {
		runs, err := runsIn(data)
		read := 0
		for _, r := range runs {
			times, _ := readTimes(r.times, r.count())
			require.Len(t, times, r.count())
			offsets{}.addRuns(r)
			read += len(r.encoded)
		}
		require.Equal(t, err == nil, read == len(data))
	})
}
