package manual_test

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/manual"
)

const checkout = "../.."

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors names a page's headings as a forge and the site do.
func anchors(page manual.Page) []string {
	var names []string
	for _, match := range heading.FindAllStringSubmatch(page.Prose(), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestEveryLinkHasItsFileAndHeading(t *testing.T) {
	for _, page := range manual.All(t, checkout) {
		for _, match := range link.FindAllStringSubmatch(page.Prose(), -1) {
			target, err := url.Parse(match[1])
			if err != nil {
				t.Errorf("%s: %v", page.Path, err)
				continue
			}
			if target.Scheme == "https" {
				continue // no test reaches another machine
			}
			file := page.Path
			if target.Path != "" || target.Scheme != "" {
				file = filepath.Join(filepath.Dir(page.Path), target.Host, target.Path)
			}
			if _, err := os.Stat(file); err != nil {
				t.Errorf("%s links to %s: %v", page.Path, target, err)
			} else if target.Fragment != "" && !slices.Contains(anchors(manual.Read(t, file)), target.Fragment) {
				t.Errorf("%s links to %s, which has no such heading", page.Path, target)
			}
		}
	}
}

func TestREADMELinksToEveryPage(t *testing.T) {
	readme := manual.Read(t, checkout+"/README.md")
	for _, page := range manual.All(t, checkout) {
		name := strings.TrimPrefix(page.Path, checkout+"/")
		if name != "README.md" && name != "docs/index.md" && !strings.Contains(readme.Text, "]("+name+")") {
			t.Errorf("add %s to the README's table of pages", name)
		}
	}
}
