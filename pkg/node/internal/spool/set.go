package spool

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
	"github.com/firefly-bridge/firefly/pkg/node/internal/dirwatch"
)

// Set is the helper's view of one controller's spools. It is safe for concurrent use.
type Set struct {
	current, archive string
	// program is the helper's own executable.
	program string
	watcher *dirwatch.Watcher
	// changing keeps spools from being made and archived at once.
	changing sync.Mutex

	mu sync.Mutex
	// pending holds the agents whose spools may have something to collect.
	pending map[string]bool
	// news announces, under mu, that an agent has been added to them.
	news notify.Signal
}

// OpenSet starts watching the spools kept under dir. Close ends that.
func OpenSet(dir, program string) (_ *Set, err error) {
	r := &Set{
		current: filepath.Join(dir, "spools"), archive: filepath.Join(dir, "archived-spools"), program: program,
		pending: map[string]bool{},
	}
	if err := errors.Join(os.MkdirAll(r.current, 0o700), os.MkdirAll(r.archive, 0o700)); err != nil {
		return nil, err
	}
	agents, err := os.ReadDir(r.current)
	if err != nil {
		return nil, err
	}
	if r.watcher, err = dirwatch.Start(r.stir); err != nil {
		return nil, err
	}
	for _, agent := range agents {
		// One that was only half made is watched when it is opened again.
		if err := unlessMissing(r.watch(agent.Name())); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	return r, nil
}

// Close stops watching.
func (r *Set) Close() error { return r.watcher.Close() }

func (r *Set) watch(agent string) error {
	defer r.stir(agent)
	return errors.Join(
		r.watcher.Add(agent, filepath.Join(r.current, agent, outboxDir)),
		r.watcher.Add(agent, filepath.Join(r.current, agent, reportsDir)),
	)
}

func checkAgent(agent string) error {
	if !plainName.MatchString(agent) {
		return api.Errorf(api.CodeInvalidRequest, "%.80q cannot name an agent", agent)
	}
	return nil
}

// with runs use on an agent's spool under folder.
func with(folder, agent string, use func(*Spool) error) error {
	if err := checkAgent(agent); err != nil {
		return err
	}
	s, err := Open(filepath.Join(folder, agent))
	if err != nil {
		return err
	}
	defer s.Close()
	return use(s)
}

// Open creates an agent's spool, or brings its roster up to date.
func (r *Set) Open(_ context.Context, roster nodeproto.Roster) (nodeproto.Spool, error) {
	agent := roster.Agent.ID
	if err := checkAgent(agent); err != nil {
		return nodeproto.Spool{}, err
	}
	r.changing.Lock()
	defer r.changing.Unlock()
	if _, err := os.Lstat(filepath.Join(r.archive, agent)); err == nil {
		return nodeproto.Spool{}, api.Errorf(api.CodeInvalidState, "the mailbox of %s has been archived", agent)
	}
	dir := filepath.Join(r.current, agent)
	if _, err := os.Lstat(dir); missing(err) {
		if err := checkRoom(r.current, roster.Limits.NodeSpools, "limits.node_spools; archive a run, or raise it"); err != nil {
			return nodeproto.Spool{}, err
		}
	}
	for _, sub := range []string{inboxDir, readDir, outboxDir, sentDir, rejectedDir, reportsDir, directDir} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o700); err != nil {
			return nodeproto.Spool{}, err
		}
	}
	if err := with(r.current, agent, func(s *Spool) error { return s.furnish(roster, r.program) }); err != nil {
		return nodeproto.Spool{}, err
	}
	located := nodeproto.Spool{Dir: dir, Tool: filepath.Join(dir, ToolName), Outbox: filepath.Join(dir, outboxDir)}
	return located, errors.Join(atomicfile.SyncDir(r.current), r.watch(agent))
}

// furnish links the tool to the program as it is now installed, and writes the roster if it has changed.
func (s *Spool) furnish(roster nodeproto.Roster, program string) error {
	known, unread := s.Roster()
	if api.HasCode(unread, api.CodeProtocolMismatch) {
		return unread
	}
	if target, _ := s.root.Readlink(ToolName); target != program {
		const temp = ".new-tool"
		if err := errors.Join(unlessMissing(s.root.Remove(temp)), s.root.Symlink(program, temp), s.root.Rename(temp, ToolName)); err != nil {
			return err
		}
	}
	if unread == nil && reflect.DeepEqual(known, roster) {
		return nil
	}
	return s.write(rosterFile, versionedRoster{version, roster}, "", durable)
}

func checkRoom(folder string, limit int, advice string) error {
	held, err := os.ReadDir(folder)
	if err == nil && len(held) >= limit {
		return api.Errorf(api.CodeLimitExceeded, "the node holds %d spools in %s, which is %s", len(held), folder, advice)
	}
	return err
}

// Push stores rosters and letters. One spool's trouble holds up no other.
func (r *Set) Push(ctx context.Context, push nodeproto.Push) (nodeproto.Pushed, error) {
	pushed := nodeproto.Pushed{Stored: map[string]int{}, Problems: map[string]string{}}
	for _, roster := range push.Rosters {
		if _, err := r.Open(ctx, roster); err != nil {
			pushed.Problems[roster.Agent.ID] = err.Error()
		}
	}
	for agent, letters := range push.Letters {
		err := with(r.current, agent, func(s *Spool) (err error) {
			pushed.Stored[agent], err = s.deliver(letters)
			return err
		})
		if err != nil && pushed.Problems[agent] == "" {
			pushed.Problems[agent] = err.Error()
		}
	}
	return pushed, nil
}

// ReadOutbox returns an agent's unpublished messages, whether or not its spool is archived.
func (r *Set) ReadOutbox(_ context.Context, agent string) (messages []api.OutboxMessage, err error) {
	read := func(s *Spool) error {
		files, err := s.Outgoing(maxEntries)
		for _, file := range files {
			if file.Fault == "" {
				messages = append(messages, file.OutboxMessage)
			}
		}
		return err
	}
	if err = with(r.current, agent, read); missing(err) {
		err = with(r.archive, agent, read)
	}
	return messages, unlessMissing(err)
}

// Archive moves a spool, whole, to the archive. One that is not there has been moved, or was never made.
func (r *Set) Archive(_ context.Context, request nodeproto.ArchiveRequest) error {
	if err := checkAgent(request.Agent); err != nil {
		return err
	}
	r.changing.Lock()
	defer r.changing.Unlock()
	dir := filepath.Join(r.current, request.Agent)
	if _, err := os.Lstat(dir); err != nil {
		return unlessMissing(err)
	}
	if err := checkRoom(r.archive, request.NodeArchives, "limits.node_archives; delete some, or raise it"); err != nil {
		return err
	}
	if err := os.Rename(dir, filepath.Join(r.archive, request.Agent)); err != nil {
		return err
	}
	r.watcher.Remove(request.Agent)
	return errors.Join(atomicfile.SyncDir(r.archive), atomicfile.SyncDir(r.current))
}
