package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	fencedCode = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode = regexp.MustCompile("`[^`]*`")
	// A link's text may be wrapped over several lines, so only its end is matched.
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]*)\)`)
	headingLine = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	tableRow    = regexp.MustCompile(`(?m)^\|.*$`)
)

// readProse returns a page without its blocks of code, in which # begins a comment and not a heading.
func readProse(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	return fencedCode.ReplaceAllString(string(text), "")
}

// relativeLinks returns the targets of the links and images that stay within the repository.
func relativeLinks(prose string) (targets []string) {
	for _, link := range linkTarget.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose, ""), -1) {
		if !strings.Contains(link[1], "://") {
			targets = append(targets, link[1])
		}
	}
	return targets
}

// headingAnchors names the headings as GitHub does. It numbers a heading that repeats an earlier one.
func headingAnchors(prose string) (anchors []string) {
	earlier := map[string]int{}
	for _, heading := range headingLine.FindAllStringSubmatch(prose, -1) {
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")
		anchor := name
		if earlier[name] > 0 {
			anchor = fmt.Sprint(name, "-", earlier[name])
		}
		earlier[name]++
		anchors = append(anchors, anchor)
	}
	return anchors
}

func manualPages(t *testing.T) []string {
	var pages []string
	for _, pattern := range []string{"docs/*.md", "docs/guides/*.md", "docs/reference/*.md"} {
		found, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, found, pattern)
		pages = append(pages, found...)
	}
	return pages
}

func TestLinksAndHeadingsAreFoundOutsideCodeOnly(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.md")
	text := "# The two `ack` modes\n[`a`](a.md#b), `f[0](x)`, [two\nlines](#c), ![d](d.png), [e](https://e.example)\n" +
		"  ```\n# comment [f](f.md)\n  ```\n## 2. Logs, again\n## 2. Logs, again\n"
	require.NoError(t, os.WriteFile(page, []byte(text), 0o600))
	prose := readProse(t, page)
	require.Equal(t, []string{"a.md#b", "#c", "d.png"}, relativeLinks(prose))
	require.Equal(t, []string{"the-two-ack-modes", "2-logs-again", "2-logs-again-1"}, headingAnchors(prose))
}

func TestEveryLinkInTheDocsResolves(t *testing.T) {
	t.Chdir("../..")
	for _, page := range append(manualPages(t), "README.md", "CONTRIBUTING.md") {
		for _, target := range relativeLinks(readProse(t, page)) {
			name, anchor, hasAnchor := strings.Cut(target, "#")
			file := page
			if name != "" {
				file = filepath.Join(filepath.Dir(page), name)
			}
			_, err := os.Stat(file)
			if assert.NoError(t, err, "%s links to %s", page, target) && hasAnchor {
				assert.Contains(t, headingAnchors(readProse(t, file)), anchor, "%s links to %s", page, target)
			}
		}
	}
}

func TestEveryPageIsInTheTablesOfTheReadme(t *testing.T) {
	t.Chdir("../..")
	rows := tableRow.FindAllString(readProse(t, "README.md"), -1)
	listed := relativeLinks(strings.Join(rows, "\n"))
	for _, page := range manualPages(t) {
		assert.Contains(t, listed, filepath.ToSlash(page), "add the page to the README's table of guides or reference")
	}
}
