package main

import (
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
)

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
