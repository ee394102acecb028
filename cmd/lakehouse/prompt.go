package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// prompt answers the statements that someone types, until they leave.
func prompt(c *cobra.Command, answer func(context.Context, string) error) error {
	keyboard := c.InOrStdin().(*os.File)
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keyboard, c.ErrOrStderr()}, "")
	for {
		statement, err := readStatement(editor, keyboard)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		// Here Ctrl-C ends the statement, not the session.
		ctx, stop := signal.NotifyContext(context.WithoutCancel(c.Context()), os.Interrupt)
		if err := answer(ctx, statement); err != nil {
			note(c, "%v", err)
		}
		stop()
	}
}

// readStatement reads lines up to one that ends in a semicolon. A wish to leave is io.EOF.
func readStatement(editor *term.Terminal, keyboard *os.File) (statement string, err error) {
	cooked, err := term.MakeRaw(int(keyboard.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, term.Restore(int(keyboard.Fd()), cooked)) }()
	editor.SetPrompt("lake> ")
	for !strings.HasSuffix(statement, ";") {
		_ = editor.SetSize(terminalWidth(keyboard), 24)
		line, err := editor.ReadLine()
		if err != nil {
			return "", err
		}
		if statement == "" && slices.Contains([]string{"exit", "quit", "q"}, strings.Trim(line, `.\; `)) {
			return "", io.EOF
		}
		statement = strings.TrimSpace(statement + "\n" + line)
		if statement != "" {
			editor.SetPrompt("  ... ")
		}
	}
	return statement, nil
}
