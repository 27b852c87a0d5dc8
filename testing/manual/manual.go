// Package manual reads the README, CONTRIBUTING.md and the pages under docs/, so
// that tests check and run what the pages say, and never a copy of it.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Page is one Markdown file.
type Page struct {
	// Path is where it was read from.
	Path string
	Text string
}

// Read returns the page at path.
func Read(tb testing.TB, path string) Page {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return Page{Path: path, Text: string(text)}
}

// All returns every page of the checkout at root.
func All(tb testing.TB, root string) []Page {
	tb.Helper()
	var pages []Page
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(root, pattern))
		if len(paths) == 0 {
			tb.Fatalf("%s has no %s (%v)", root, pattern, err)
		}
		for _, path := range paths {
			pages = append(pages, Read(tb, path))
		}
	}
	return pages
}

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan  = regexp.MustCompile("`([^`]+)`")
)

// Blocks returns the page's code blocks in one language, in order.
func (p Page) Blocks(language string) []string {
	var blocks []string
	for _, match := range codeBlock.FindAllStringSubmatch(p.Text, -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

// Prose returns the page without its code blocks.
func (p Page) Prose() string { return codeBlock.ReplaceAllString(p.Text, "") }

// Spans returns the page's inline code, each on one line.
func (p Page) Spans() []string {
	var spans []string
	for _, match := range codeSpan.FindAllStringSubmatch(p.Prose(), -1) {
		spans = append(spans, strings.ReplaceAll(match[1], "\n", " "))
	}
	return spans
}
