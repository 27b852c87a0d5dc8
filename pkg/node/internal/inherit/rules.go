package inherit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// rules are Claude Code's permission rules.
type rules struct {
	Allow []string `json:"allow,omitempty"`
	Ask   []string `json:"ask,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

var (
	pathRule  = regexp.MustCompile(`^(Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep)\((.+)\)$`)
	globSigns = regexp.MustCompile(`[*?\[\]]`)
)

// anchoring returns the patterns that mean to a job what one pattern meant in its own file.
type anchoring func(pattern string, restricts bool) []string

// anchor rewrites the rules about paths. Claude Code reads "/src" from where its file lies, and the job has no such file.
func (r *rules) anchor(anchored anchoring) {
	for _, list := range []*[]string{&r.Allow, &r.Ask, &r.Deny} {
		var rewritten []string
		for _, rule := range *list {
			match := pathRule.FindStringSubmatch(strings.TrimSpace(rule))
			if match == nil || strings.HasPrefix(match[2], "//") || strings.ContainsAny(match[2][:1], "~!") {
				rewritten = append(rewritten, rule)
				continue
			}
			for _, pattern := range slices.Compact(anchored(match[2], list != &r.Allow)) {
				rewritten = append(rewritten, match[1]+"("+pattern+")")
			}
		}
		*list = rewritten
	}
}

func below(dir, pattern string) string { return "/" + globSigns.ReplaceAllString(dir, `\$0`) + pattern }

func userAnchor(home string) anchoring {
	return func(pattern string, _ bool) []string {
		if strings.HasPrefix(pattern, "/") {
			pattern = below(home, pattern)
		}
		return []string{pattern}
	}
}

// projectAnchor reads a pattern from the top of the job's files. What is denied in a worktree is denied in its checkout too.
func projectAnchor(ws nodeproto.Workspace) anchoring {
	top := ws.Checkout
	if ws.Kind == nodeproto.Worktree {
		top = ws.Top()
	}
	return func(pattern string, restricts bool) (patterns []string) {
		if !strings.HasPrefix(pattern, "/") {
			if !restricts && ws.Dir == top {
				return []string{pattern}
			} else if restricts {
				patterns = []string{pattern}
			}
			if pattern = strings.TrimPrefix(pattern, "./"); restricts && !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
				pattern = "**/" + pattern
			}
			pattern = "/" + pattern
		}
		if patterns = append(patterns, below(top, pattern)); restricts {
			patterns = append(patterns, below(ws.Checkout, pattern))
		}
		return patterns
	}
}
