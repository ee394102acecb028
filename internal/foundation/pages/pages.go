// Package pages has what the status page and the explorer share: a style, some scripts, and a security policy.
package pages

import (
	"embed"
	"io/fs"
)

// Policy lets a page load only its own files and ask only its own server. No text can be turned into markup under it.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

//go:embed shared
var shared embed.FS

// WithShared returns a page's files, with the shared ones beside them.
func WithShared(own fs.FS) fs.FS { return withShared{own} }

type withShared struct{ own fs.FS }

func (w withShared) Open(name string) (fs.File, error) {
	if file, err := w.own.Open(name); err == nil {
		return file, nil
	}
	return shared.Open("shared/" + name)
}
