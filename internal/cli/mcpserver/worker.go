package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
)

// Each statement runs in a worker, which is this program started again. DuckDB neither counts the memory of a function
// such as repeat nor stops within one, and a SELECT can make it print to standard output. Only a process can be held
// to its limits whatever the statement does.
//
// A worker reads its statement from standard input, and ends if that closes. It leaves its outcome in a file.
const (
	// outcomeVariable names that file in a worker's environment.
	outcomeVariable = "LAKEHOUSE_MCP_OUTCOME"
	// workerMemory leaves room for the scans, beside sqlMemory.
	workerMemory = 2 << 30
)

type outcome struct {
	Answer answer
	Error  string
}

// askWorker kills it when the context ends.
func (l *lake) askWorker(ctx context.Context, given statement, a *answer) error {
	dir, err := os.MkdirTemp("", "lakehouse-mcp-") // It also takes what DuckDB spills.
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "outcome.json")
	worker := exec.CommandContext(ctx, l.Command[0], l.Command[1:]...)
	worker.Env, worker.Stderr = append(os.Environ(), outcomeVariable+"="+path, "TMPDIR="+dir, "TMP="+dir), os.Stderr
	in, err := worker.StdinPipe()
	if err != nil {
		return err
	}
	if err := worker.Start(); err != nil {
		return err
	}
	_ = json.NewEncoder(in).Encode(given) // If it has ended, Wait says why.
	if err := worker.Wait(); err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("the process that ran the query has failed: %w", err))
	}
	var got outcome
	content, err := os.ReadFile(path)
	if err := cmp.Or(err, json.Unmarshal(content, &got)); err != nil {
		return err
	}
	if *a = got.Answer; got.Error != "" {
		return errors.New(got.Error)
	}
	return nil
}

// work may leave the statement running, so the process must end when it returns.
func work(ctx context.Context, config Config, in io.Reader, outcomePath string) error {
	var given statement
	if err := json.NewDecoder(in).Decode(&given); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, in)
		cancel()
	}()
	done := make(chan outcome, 1)
	go func() {
		var got outcome
		if err := runStatement(ctx, config.Serve, given, &got.Answer); err != nil {
			got.Error = shortError(err).Error()
		}
		done <- got
	}()
	content, err := json.Marshal(await(ctx, done))
	return cmp.Or(err, os.WriteFile(outcomePath, content, 0o600))
}

// await gives up once the process has taken too much memory.
func await(ctx context.Context, done <-chan outcome) outcome {
	most := peakMemory() + workerMemory // On Linux the peak begins as that of the server.
	for tick := time.Tick(10 * time.Millisecond); peakMemory() <= most; {
		select {
		case got := <-done:
			return got
		case <-ctx.Done():
			return outcome{Error: "the query was interrupted"}
		case <-tick:
		}
	}
	const format = "the query needs more than %s of memory; make its values smaller, or ask for less"
	return outcome{Error: fmt.Sprintf(format, humanize.IBytes(workerMemory))}
}
