package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/clifiles"
)

const (
	maxAgentsMD = 32 << 10 // as in Codex
	maxClaudeMD = 96 << 10
	maxImports  = 64
	// These two end a loop of links among the rules.
	maxRuleDepth = 4
	maxRuleFiles = 1000
)

var (
	importMention = regexp.MustCompile(`(?:^|\s)@(\S+)`)
	codeSpan      = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	// rulePaths matches the list of paths in a rule's front matter.
	rulePaths = regexp.MustCompile(`(?m)^paths:(.*(?:\n[ \t-].*)*)`)
)

// readInstructions gathers the project's instructions. Neither CLI reads them
// without also loading the project's hooks and settings, so Firefly passes them on.
// A link or an import that leaves the project is not followed.
func readInstructions(top string, prepared *nodeproto.Prepared) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	agents := &gathering{root: root, room: maxAgentsMD, seen: map[string]bool{}}
	claude := &gathering{root: root, room: maxClaudeMD, seen: map[string]bool{}}
	rules := &gathering{root: root, room: maxClaudeMD, seen: claude.seen}
	for _, dir := range descent(relative(top, prepared.Dir)) {
		if agents.add(filepath.Join(dir, "AGENTS.override.md")) == "" {
			agents.add(filepath.Join(dir, "AGENTS.md"))
		}
		claude.addWithImports(filepath.Join(dir, "CLAUDE.md"))
		claude.addWithImports(filepath.Join(dir, ".claude", "CLAUDE.md"))
		rules.addRules(filepath.Join(dir, ".claude", "rules"), maxRuleDepth)
	}
	prepared.AgentsMD, prepared.ClaudeMD = strings.Join(agents.texts, "\n\n"), strings.Join(claude.texts, "\n\n")
	prepared.RulesMD = strings.Join(rules.texts, "\n\n")
	prepared.Warnings = slices.Concat(prepared.Warnings, agents.warnings, claude.warnings, rules.warnings)
	return nil
}

// descent lists the folders from "." down to dir.
func descent(dir string) []string {
	if dir == "." {
		return []string{dir}
	}
	return append(descent(filepath.Dir(dir)), dir)
}

// gathering collects files up to a total size.
type gathering struct {
	root     *os.Root
	room     int
	seen     map[string]bool
	texts    []string
	warnings []string
}

// add returns the text that the file contributed.
func (g *gathering) add(name string) string {
	if g.seen[name] {
		return ""
	}
	g.seen[name] = true
	text, err := readStart(g.root, name, g.room+1)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		g.warnings = append(g.warnings, fmt.Sprintf("%s was not given to the agent: %v", name, err))
	}
	if len(text) > g.room {
		g.warnings = append(g.warnings, fmt.Sprintf("only the first %d bytes of %s were given to the agent; shorten it", g.room, name))
		text = text[:g.room]
	}
	g.room -= len(text)
	text = strings.TrimSpace(strings.TrimPrefix(strings.ToValidUTF8(text, ""), "\ufeff"))
	if text != "" {
		g.texts = append(g.texts, text)
	}
	return text
}

// addWithImports also adds the files that the text mentions as @path, as Claude
// Code does. A CLAUDE.md that says only "@AGENTS.md" is common.
func (g *gathering) addWithImports(name string) {
	prose := codeSpan.ReplaceAllString(g.add(name), "")
	for _, mention := range importMention.FindAllStringSubmatch(prose, -1) {
		imported := filepath.Join(filepath.Dir(name), mention[1])
		if info, err := g.root.Stat(imported); err == nil && info.Mode().IsRegular() && len(g.seen) < maxImports {
			g.addWithImports(imported)
		}
	}
}

// addRules adds the Markdown files in a folder and below it.
func (g *gathering) addRules(dir string, depth int) {
	if info, err := g.root.Stat(dir); err != nil || !info.IsDir() {
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			g.warnings = append(g.warnings, fmt.Sprintf("%s was not given to the agent: %v", dir, err))
		}
		return
	}
	entries, _ := fs.ReadDir(g.root.FS(), dir) // what could be listed still counts
	for _, entry := range entries {
		switch name := filepath.Join(dir, entry.Name()); {
		case len(g.seen) > maxRuleFiles:
		case filepath.Ext(name) == ".md":
			if text := g.add(name); text != "" {
				g.texts[len(g.texts)-1] = scoped(text)
			}
		case depth > 1:
			g.seen[name] = true
			g.addRules(name, depth-1)
		}
	}
}

// scoped puts a rule's paths into words. Claude Code would hold the rule back until such a file is read.
func scoped(rule string) string {
	head := clifiles.FrontMatter(rule)
	if head == "" {
		return rule
	}
	rule = strings.TrimSpace(rule[len(head):])
	if paths := rulePaths.FindStringSubmatch(strings.TrimSuffix(strings.TrimSpace(head), "\n---")); paths != nil {
		patterns := slices.DeleteFunc(strings.Fields(paths[1]), func(word string) bool { return word == "-" })
		return "The next rule is only for the files that match " + strings.Join(patterns, " ") + ":\n\n" + rule
	}
	return rule
}
