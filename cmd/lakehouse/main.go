// Lakehouse is the command line for the lakes that the exporter writes.
//
// Each command is in the file of its name, and a long one goes on in files such as delete_print.go. They share these:
//
//   - flags.go, cache.go and config.go have the flags that many commands take.
//   - search_flags.go and record_flags.go have those of the commands on logs and spans, match_flags.go those of
//     delete and export, and api_flags.go those of serve and mcp.
//   - output.go writes to standard output, and notes.go and progress.go to standard error.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/configfile"
	"github.com/otel-lakehouse/lakehouse/internal/cli/inputs"
	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/version"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the program, whatever it is stuck in.
	status := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "lakehouse",
		Short: "Query, check, fill and replay a lake of telemetry",
		Long: `Query, check, fill and replay a lake of telemetry.

LAKE is a path, or a file://, s3://, s3a://, gs://, azblob://, abfss:// or wasbs:// URL.
Exit status: 0 done, 1 failed, 2 called wrongly.
With --config, a command fails if a setting that it uses refers to a variable that is not set.`,
		Version: version.String(), SilenceErrors: true, SilenceUsage: true,
	}
	root.AddCommand(
		queryCommand(), logsCommand(), patternsCommand(), tracesCommand(), traceCommand(), compareCommand(),
		servicesCommand(), serveCommand(), mcpCommand(),
		tablesCommand(), ddlCommand(), historyCommand(), verifyCommand(),
		importCommand(), exportCommand(), compactCommand(), vacuumCommand(), archiveCommand(), replicateCommand(),
		deleteCommand(), usageCommand(), promoteCommand(),
		icebergCommand(), observeCommand(), drainCommand(), testCommand(), secretCommand())
	return root
}

// usageError is a mistake in the call that only the command itself can see.
type usageError struct{ error }

func misuse(format string, arguments ...any) error {
	return usageError{fmt.Errorf(format, arguments...)}
}

// isMisuse reports whether an error is a mistake in the call, rather than a failure of the work.
func isMisuse(err error) bool {
	return errors.As(err, new(usageError)) ||
		errors.As(err, new(lakes.AddressError)) ||
		errors.As(err, new(inputs.AddressError)) ||
		errors.As(err, new(configfile.AmbiguousError))
}

// run returns the exit status.
func run(ctx context.Context, arguments []string, in io.Reader, out, messages io.Writer) int {
	root, began := newRoot(), false
	for _, command := range root.Commands() {
		work := command.RunE
		command.RunE = func(c *cobra.Command, arguments []string) error {
			began = true // Cobra has accepted the flags and arguments.
			return work(c, arguments)
		}
	}
	root.SetArgs(arguments)
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(messages)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(messages, "lakehouse:", render.SafeLines(err.Error()))
	if !began || isMisuse(err) {
		fmt.Fprintf(messages, "Usage: %s\nRun '%s --help' for more.\n", command.UseLine(), command.CommandPath())
		return 2
	}
	return 1
}
