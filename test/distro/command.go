package distro

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Lakehouse runs the command line, and returns its standard output.
func Lakehouse(ctx context.Context, arguments ...string) (string, error) {
	return Run(ctx, Program("lakehouse"), arguments...)
}

// Run runs any build of the command line, and returns its standard output.
func Run(ctx context.Context, program string, arguments ...string) (string, error) {
	var messages bytes.Buffer
	command := exec.CommandContext(ctx, program, arguments...)
	command.Stderr = &messages
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("lakehouse %s: %w: %s", arguments[0], err, &messages)
	}
	return string(out), err
}

// Answer runs a query with an empty cache, and returns its rows as CSV, without the header.
func Answer(ctx context.Context, program, lake, sql string) (string, error) {
	cache, err := os.MkdirTemp("", "lakehouse-cache-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(cache)
	out, err := Run(ctx, program, "query", lake, sql, "--format", "csv", "--cache-dir", cache)
	_, rows, _ := strings.Cut(out, "\n")
	return strings.TrimSpace(rows), err
}
