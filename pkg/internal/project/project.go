// Package project reads and drafts a repository's own settings file.
package project

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

const (
	// MaxFileBytes bounds the file.
	MaxFileBytes = 64 << 10
	// DefaultRepairs applies where neither the file nor the request has a number.
	DefaultRepairs = 3
	maxRepairs     = 100
)

// Settings are the content of the file.
type Settings struct {
	Setup      api.Command `toml:"setup"`
	Check      api.Command `toml:"check"`
	Repairs    int         `toml:"repairs"`
	Protect    []string    `toml:"protect"`
	Submodules bool        `toml:"submodules"`
	// IncludeOnNodes lets the files that .worktreeinclude names go to other machines.
	IncludeOnNodes bool `toml:"include_on_nodes"`
}

// Parse reads the text of a file. An error names the file and the line.
func Parse(file, text string) (Settings, error) {
	settings := Settings{Repairs: DefaultRepairs}
	doc, err := document.ParseTOML(file, text)
	if err != nil {
		return settings, err
	}
	if err := doc.Decode(&settings, "toml"); err != nil {
		return settings, err
	}
	if err := CheckCommand(settings.Setup); err != nil {
		return settings, doc.Errorf("setup", "%v", err)
	}
	if err := CheckCommand(settings.Check); err != nil {
		return settings, doc.Errorf("check", "%v", err)
	}
	if settings.Repairs < 0 || settings.Repairs > maxRepairs {
		return settings, doc.Errorf("repairs", "must be from 0 to %d", maxRepairs)
	}
	if err := CheckPatterns(settings.Protect); err != nil {
		return settings, doc.Errorf("protect", "%v", err)
	}
	if len(settings.Protect) > 0 && settings.Check.IsZero() {
		return settings, doc.Errorf("protect", `is enforced by the check, and there is none; add one, such as check = "make test"`)
	}
	return settings, nil
}

// pastedSpace matches a program's name, and then a space at which a shell does not split words.
var pastedSpace = regexp.MustCompile(`^\s*[\w./+-]*([^\PZ ])`)

// CheckCommand refuses a command that was copied with another kind of space, as from a web page. Further
// on in a command such a space may be meant.
func CheckCommand(command api.Command) error {
	if match := pastedSpace.FindStringSubmatch(command.String()); match != nil {
		return fmt.Errorf("the command has the space %U, which would become part of the program's name; type its spaces again", []rune(match[1])[0])
	}
	return nil
}

// glob reads a pattern as people write one for git: with no "/" before its end, it matches at any depth.
func glob(pattern string) string {
	pattern = strings.TrimRight(strings.TrimSpace(pattern), "/")
	if !strings.Contains(pattern, "/") {
		return "**/" + pattern
	}
	return strings.TrimPrefix(path.Clean(pattern), "/")
}

// CheckPatterns refuses a pattern that could protect nothing.
func CheckPatterns(patterns []string) error {
	for _, pattern := range patterns {
		g := glob(pattern)
		if !doublestar.ValidatePattern(g) || g == "**/" || g == "**/." || strings.HasPrefix(g, "../") || strings.HasPrefix(strings.TrimSpace(pattern), "!") {
			return fmt.Errorf(`%.100q is not a pattern of paths in the repository; write one such as "*_test.go" or "tests/"`, pattern)
		}
	}
	return nil
}

// Protects reports whether a pattern matches a file, or a folder above it. The path is from the top of the checkout.
func Protects(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(glob(pattern), file) || doublestar.MatchUnvalidated(glob(pattern)+"/**", file)
	})
}
