package main

import (
	"bytes"
	"flag"
	"regexp"
	"runtime/pprof"
	"sync/atomic"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// A sample of the profile is serial if the innermost of these functions that it has is of the first kind.
var (
	serial = regexp.MustCompile(
		`\(\*Journal\)\.(flush|enqueue|Release)$|\(\*feed\)\.(work|update|borrow)$|\(\*pendingCommit\)\.append$`)
	sideBySide = regexp.MustCompile(`\(\*Format\)\.Encode$|\(\*conversion\)\.run$`)
)

// BenchmarkSerialShare profiles one table from the requests' protobuf to its commits, and reports
// the share of the CPU time that only one core can work on. The receiver's HTTP is left out, which
// makes the share larger than a collector's. Files of OTLP may follow -args.
func BenchmarkSerialShare(b *testing.B) {
	for _, d := range days(b, flag.Args()) {
		if d.name == "quiet" {
			continue
		}
		w, config := d.sample(*records), settings.Default()
		var recorded bytes.Buffer
		engine := startEngine(b, &config, store.Local(vfs.OS, b.TempDir()))
		require.NoError(b, pprof.StartCPUProfile(&recorded))
		var next atomic.Int64
		var sending errgroup.Group
		for range *senders {
			sending.Go(func() error {
				for i := int(next.Add(1)) - 1; i < len(w.bodies); i = int(next.Add(1)) - 1 {
					r, err := request.FromProto(d.signal, w.bodies[i])
					if err != nil {
						return err
					}
					r.Envelope = request.NewEnvelope()
					if err := engine.Accept(b.Context(), r); err != nil {
						return err
					}
				}
				return nil
			})
		}
		require.NoError(b, sending.Wait())
		require.NoError(b, engine.Stop(b.Context()))
		pprof.StopCPUProfile()
		parsed, err := profile.Parse(&recorded)
		require.NoError(b, err)
		b.ReportMetric(100*serialShare(parsed), d.name+"-%")
	}
}

func serialShare(p *profile.Profile) float64 {
	var alone, all int64
	for _, sample := range p.Sample {
		all += sample.Value[0]
		if isSerial(sample) {
			alone += sample.Value[0]
		}
	}
	return float64(alone) / float64(all)
}

func isSerial(sample *profile.Sample) bool {
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if name := line.Function.Name; serial.MatchString(name) || sideBySide.MatchString(name) {
				return serial.MatchString(name)
			}
		}
	}
	return false
}
