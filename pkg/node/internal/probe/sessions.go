package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/clifiles"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

// clockSlack is how far a node's clock may be ahead of its controller's.
const clockSlack = 5 * time.Minute

// Both CLIs end the name of a transcript with its session's UUID.
var transcriptName = regexp.MustCompile(`([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.jsonl(?:\.zst)?$`)

// DeleteSessions deletes the sessions of a profile whose private files are in dir.
func (p *Prober) DeleteSessions(ctx context.Context, dir string, request nodeproto.DeleteSessionsRequest) error {
	if deleteSessions := upkeepOf(request.CLI.Provider).deleteSessions; deleteSessions != nil {
		return deleteSessions(p, ctx, dir, request)
	}
	return nil
}

func (p *Prober) deleteClaudeSessions(ctx context.Context, _ string, request nodeproto.DeleteSessionsRequest) error {
	home := cmp.Or(request.CLI.AgentEnv["CLAUDE_CONFIG_DIR"], clifiles.Home(p.source.Env(ctx), request.CLI.Provider))
	var err error
	for id, transcript := range findTranscripts(home, "projects/*/*.jsonl", request.Sessions) {
		project := filepath.Dir(transcript)
		// The transcript goes last, since a repeat finds the rest by it.
		for _, folder := range []string{project, filepath.Join(home, "session-env"), filepath.Join(home, "file-history"), filepath.Join(home, "tasks")} {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, id)))
		}
		if err = errors.Join(err, os.Remove(transcript)); err != nil {
			return err
		}
		_ = os.Remove(project) // unless it has other sessions
	}
	return nil
}

// deleteCodexSessions leaves the work to Codex, which also has each session in its databases.
func (p *Prober) deleteCodexSessions(ctx context.Context, dir string, request nodeproto.DeleteSessionsRequest) error {
	found := findTranscripts(filepath.Join(dir, codexAgentHome), "sessions/*/*/*/rollout-*", request.Sessions)
	if len(found) == 0 {
		return nil
	}
	cli, err := p.Prepare(ctx, dir, request.CLI)
	if err != nil {
		return err
	}
	for id := range found {
		if _, err := query(ctx, subprocess.Command{Argv: cli.Argv, Env: cli.AgentEnv, Dir: cli.NeutralDir}, "delete", "--force", id); err != nil {
			return fmt.Errorf("`codex delete` failed for %s: %w", id, err)
		}
	}
	return nil
}

// findTranscripts returns the transcripts of the sessions by ID, but for those that have been resumed.
func findTranscripts(home, pattern string, sessions []nodeproto.Session) map[string]string {
	ended := map[string]time.Time{}
	for _, session := range sessions {
		ended[session.ID] = session.EndedAt
	}
	found := map[string]string{}
	paths, _ := fs.Glob(os.DirFS(home), pattern) // the pattern is well formed
	for _, path := range paths {
		match := transcriptName.FindStringSubmatch(path)
		if match == nil || ended[match[1]].IsZero() {
			continue
		}
		path = filepath.Join(home, path)
		if info, err := os.Stat(path); err == nil && info.ModTime().Before(ended[match[1]].Add(clockSlack)) {
			found[match[1]] = path
		}
	}
	return found
}
