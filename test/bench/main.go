// Bench measures the whole collector's cost per record, beside other exporters in
// the same binary and the same run. `make bench` runs it. Linux gives it the peaks.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

var (
	records = flag.Int("records", 1_000_000, "records in a run; files are repeated to reach it")
	batch   = flag.Int("batch", 512, "records in a generated request")
	senders = flag.Int("senders", 4, "concurrent senders")
	runs    = flag.Int("runs", 3, "runs, of which the median CPU counts")
	busy    = flag.Bool("busy", false, "commit and compact all the time, to see what that does to the answers")
	busyDay = flag.Int("day", 10_000_000, "records in a busy day, when the whole life is measured")
	only    = flag.String("signal", "", "generate only this signal")
	chart   = flag.String("chart", "", "also draw the result in this SVG file")
	format  = render.Table
)

var exporters = []string{"nop", "file json+zstd", "file proto+zstd", "lakehouse"}

func init() { flag.Var(&format, "format", "table, csv or json") }

func main() {
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: bench [flags] [FILE...]\n"+
			"Each FILE of OTLP is a workload. With none, a seeded generator makes three that never repeat.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := compare(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type workload struct {
	name    string
	paths   []string
	bodies  [][]byte
	records int
}

func (w *workload) add(r *request.Request) {
	body, _ := r.Proto()
	w.paths = append(w.paths, "/v1/"+r.Signal.String())
	w.bodies = append(w.bodies, body)
	w.records += r.Records()
}

func generate(signal request.Signal) *workload {
	w := &workload{name: signal.String()}
	for shop := sample.NewShop(1); w.records < *records; {
		w.add(shop.Next(signal, *batch))
	}
	return w
}

func load(name string) (*workload, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	w := &workload{name: filepath.Base(name)}
	reader, decoder := otlpfile.NewReader(file), otlpfile.Decoder{Name: name}
	defer reader.Close()
	for {
		m, err := reader.Next()
		if errors.Is(err, io.EOF) && w.records > 0 {
			return w, nil
		}
		var r *request.Request
		if err == nil {
			r, err = decoder.Decode(m)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, m.Line, err)
		}
		w.add(r)
	}
}

func compare(files []string) error {
	out := render.NewPrinter(os.Stdout, format,
		"workload", "exporter", "cpu_us", "x_nop", "peak_mib", "bytes", "compacted", "k_records_s", "cores", "p99_ms")
	var workloads []func() (*workload, error)
	for _, name := range files {
		workloads = append(workloads, func() (*workload, error) { return load(name) })
	}
	for _, signal := range request.Signals {
		if len(files) == 0 && (*only == "" || *only == signal.String()) {
			workloads = append(workloads, func() (*workload, error) { return generate(signal), nil })
		}
	}
	var bars []bar
	for _, prepare := range workloads {
		w, err := prepare()
		if err == nil {
			err = w.measure(out, &bars)
		}
		if err != nil {
			return err
		}
	}
	if *chart != "" {
		return errors.Join(out.Close(), writeChart(*chart, bars))
	}
	return out.Close()
}

type result struct {
	cpu, wall, p99   time.Duration
	peak             float64
	bytes, compacted int64
}

func rounded(x float64) float64 { return float64(int(x*100+0.5)) / 100 }

func (w *workload) measure(out *render.Printer, bars *[]bar) error {
	fmt.Fprintln(os.Stderr, "measuring", w.name)
	passes, samples := max(1, *records/w.records), map[string][]result{}
	for range *runs {
		for _, exporter := range exporters {
			r, err := w.run(exporter, passes)
			if err != nil {
				return err
			}
			samples[exporter] = append(samples[exporter], r)
		}
	}
	var floor time.Duration
	for _, exporter := range exporters {
		slices.SortFunc(samples[exporter], func(a, b result) int { return cmp.Compare(a.cpu, b.cpu) })
		r := samples[exporter][*runs/2]
		once := r
		if passes > 1 { // A repeat would compress to nothing.
			var err error
			once, err = w.run(exporter, 1)
			if err != nil {
				return err
			}
		}
		for _, other := range samples[exporter] {
			r.peak = max(r.peak, other.peak)
		}
		sent, stored := float64(passes*w.records), float64(w.records)
		cpu, bytes := r.cpu.Seconds()*1e6/sent, float64(once.bytes)/stored
		if exporter == "nop" {
			floor = r.cpu
		} else {
			*bars = append(*bars, bar{w.name, exporter, cpu, bytes})
		}
		out.Row(w.name, exporter, rounded(cpu), rounded(r.cpu.Seconds()/floor.Seconds()), int(r.peak),
			rounded(bytes), rounded(float64(once.compacted)/stored), int(sent/r.wall.Seconds()/1000),
			rounded(r.cpu.Seconds()/r.wall.Seconds()), rounded(r.p99.Seconds()*1000))
	}
	return nil
}

func newCollector(exporter, dir, out string) *distro.Collector {
	switch exporter {
	case "nop":
		return distro.New(dir, exporter, nil)
	case "lakehouse":
		settings := distro.Settings{"url": out}
		if *busy {
			settings["commit"] = distro.Settings{"interval": "100ms"}
			settings["upkeep"] = distro.Settings{"interval": "100ms"}
		}
		return distro.New(dir, exporter, settings)
	}
	encoding, _, _ := strings.Cut(strings.TrimPrefix(exporter, "file "), "+")
	settings := distro.Settings{"path": filepath.Join(out, "data"), "compression": "zstd", "format": encoding}
	return distro.New(dir, "file", settings)
}

// cpuSoFar adds up the time of a process's threads, which Linux counts in nanoseconds. Go's runtime lets none end.
// It is zero where /proc is missing.
func cpuSoFar(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		var running time.Duration
		text, _ := os.ReadFile(thread)
		_, _ = fmt.Sscan(string(text), &running)
		total += running
	}
	return total
}

// run counts the process's CPU from when it is ready to its exit.
func (w *workload) run(exporter string, passes int) (r result, _ error) {
	dir, err := os.MkdirTemp("", "lakehouse-bench-")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(dir)
	out := filepath.Join(dir, "out")
	collector := newCollector(exporter, dir, out)
	if err := errors.Join(os.Mkdir(out, 0o755), collector.Start()); err != nil {
		return r, err
	}
	defer collector.Kill()
	began, starting := time.Now(), cpuSoFar(collector.Command.Process.Pid)
	r.p99, err = w.send(collector, passes)
	if err != nil {
		return r, err
	}
	r.peak = distro.PeakMiB(collector.Command.Process.Pid)
	if err := collector.Stop(); err != nil {
		return r, err
	}
	r.wall = time.Since(began)
	r.cpu = collector.Command.ProcessState.UserTime() + collector.Command.ProcessState.SystemTime() - starting
	if exporter != "lakehouse" {
		r.bytes, err = folderSize(out)
		r.compacted = r.bytes
		return r, err
	}
	r.bytes, err = liveSize(out, passes*w.records)
	if err != nil || passes > 1 {
		return r, err
	}
	if _, err := distro.Lakehouse(context.Background(), "compact", out); err != nil {
		return r, err
	}
	r.compacted, err = liveSize(out, w.records)
	return r, err
}

func (w *workload) send(collector *distro.Collector, passes int) (p99 time.Duration, _ error) {
	var next atomic.Int64
	var sending errgroup.Group
	answers := make([]time.Duration, passes*len(w.bodies))
	for range *senders {
		sending.Go(func() error {
			for i := int(next.Add(1)) - 1; i < len(answers); i = int(next.Add(1)) - 1 {
				body, began := asOfPass(w.bodies[i%len(w.bodies)], i/len(w.bodies)), time.Now()
				if err := collector.Post(w.paths[i%len(w.paths)], body); err != nil {
					return err
				}
				answers[i] = time.Since(began)
			}
			return nil
		})
	}
	err := sending.Wait()
	slices.Sort(answers)
	return answers[len(answers)*99/100], err
}

// asOfPass keeps a repeated request from being dropped as a resend. It appends
// a resource with no records, whose schema URL is the number of the pass.
func asOfPass(body []byte, pass int) []byte {
	if pass == 0 {
		return body
	}
	const resources, schemaURL = 1, 3 // the fields' numbers in each signal
	resource := protowire.AppendString(protowire.AppendTag(nil, schemaURL, protowire.BytesType), fmt.Sprint(pass))
	return protowire.AppendBytes(protowire.AppendTag(slices.Clip(body), resources, protowire.BytesType), resource)
}

func folderSize(dir string) (size int64, _ error) {
	err := filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	})
	return size, err
}

// liveSize also checks that the lake holds every record.
func liveSize(dir string, records int) (size int64, _ error) {
	ctx, root := context.Background(), store.Local(vfs.OS, dir)
	refs, err := laketable.List(ctx, root)
	for _, ref := range refs {
		t, err := laketable.Open(ctx, root, ref, table.View{})
		if err != nil {
			return 0, err
		}
		stored, _ := table.RowsOf(t.Files)
		size += table.SizeOf(t.Files)
		records -= int(stored)
	}
	if err == nil && records != 0 {
		err = fmt.Errorf("the lake is %d records short", records)
	}
	return size, err
}
