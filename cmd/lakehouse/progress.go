package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/service/preview"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// terminalWidth returns 0 for what is not a terminal.
func terminalWidth(stream any) int {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, _ := term.GetSize(int(file.Fd())); width > 0 {
		return width
	}
	return 80
}

// note writes a line for people to standard error.
func note(c *cobra.Command, format string, arguments ...any) {
	fmt.Fprintln(c.ErrOrStderr(), render.SafeLines(fmt.Sprintf(format, arguments...)))
}

// progress shows work that lasts: as a bar on a terminal, and elsewhere as a line now and then.
// Call finish before printing anything else.
func progress(c *cobra.Command, label string) (tell func(done, total int64), finish func()) {
	var bar *progressbar.ProgressBar
	shown, onTerminal := time.Now(), terminalWidth(c.ErrOrStderr()) > 0
	tell = func(done, total int64) {
		switch {
		case total <= 0:
		case onTerminal && bar == nil && time.Since(shown) > time.Second/2:
			bar = progressbar.NewOptions64(total,
				progressbar.OptionSetWriter(c.ErrOrStderr()), progressbar.OptionSetDescription(render.Safe(label)),
				progressbar.OptionThrottle(time.Second/10), progressbar.OptionClearOnFinish())
		case !onTerminal && time.Since(shown) > 10*time.Second:
			shown = time.Now()
			note(c, "%s: %d%%", label, 100*done/total)
		}
		if bar != nil {
			bar.ChangeMax64(total)
			_ = bar.Set64(done)
		}
	}
	return tell, func() {
		if bar != nil {
			_ = bar.Clear()
			bar = nil
		}
	}
}

// noteProblems names each problem once.
func noteProblems(c *cobra.Command) func(table string, p rows.Problem) {
	return preview.EachProblemOnce(func(text string) { note(c, "%s", text) })
}

// unlessStopped puts plain words in the place of the error of a command that was interrupted, and can be resumed.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errors.New("stopped before the end; run the same command again to finish")
	}
	return err
}
