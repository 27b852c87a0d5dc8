package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

const (
	maxAgentsMD = 32 << 10 // as in Codex
	maxClaudeMD = 96 << 10
	maxImports  = 64
)

var (
	importMention = regexp.MustCompile(`(?:^|\s)@(\S+)`)
	codeSpan      = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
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
	for _, dir := range descent(relative(top, prepared.Dir)) {
		if agents.add(filepath.Join(dir, "AGENTS.override.md")) == "" {
			agents.add(filepath.Join(dir, "AGENTS.md"))
		}
		claude.addWithImports(filepath.Join(dir, "CLAUDE.md"))
		claude.addWithImports(filepath.Join(dir, ".claude", "CLAUDE.md"))
	}
	prepared.AgentsMD, prepared.ClaudeMD = strings.Join(agents.texts, "\n\n"), strings.Join(claude.texts, "\n\n")
	prepared.Warnings = append(append(prepared.Warnings, agents.warnings...), claude.warnings...)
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
