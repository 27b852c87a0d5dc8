package suite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

// standInSSH runs the command as the destination's script does. sshd needs root, so
// the real thing is in the system suite.
const standInSSH = `#!/bin/sh
for arg; do
	case $arg in
	-G) exit ;;
	UserKnownHostsFile=*) pins=${arg#*\"}; pins=${pins%\"} ;;
	esac
	destination=$command command=$arg
done
[ -s "$pins" ] || echo 'host ssh-ed25519 AAAA' >"$pins"
script=$HOME/hosts/$destination
[ -x "$script" ] || { echo "ssh: connect to host $destination: No route to host" >&2; exit 255; }
exec "$script" "$command"
`

// Remote is a second installation, enrolled as a node of the first. Its CLIs talk
// to the first one's model.
type Remote struct {
	*Suite
	Name       string
	controller *Suite
}

// AddNode enrolls a node that has the given CLIs, and no others.
func (s *Suite) AddNode(tb testing.TB, name string, providers ...scripted.Provider) *Remote {
	tb.Helper()
	r := s.StartNode(tb, name, Options{Providers: providers})
	if _, err := s.Client.AddNode(tb.Context(), api.AddNode{Name: name, SSH: name}); err != nil {
		tb.Fatal(err)
	}
	return r
}

// StartNode starts an installation that ssh reaches by name, and does not enroll it.
// It has only the CLIs that opts names.
func (s *Suite) StartNode(tb testing.TB, name string, opts Options) *Remote {
	tb.Helper()
	providers := opts.Providers
	opts.Providers = []scripted.Provider{}
	r := &Remote{Name: name, controller: s, Suite: Start(tb, opts)}
	if err := r.connect(tb.Context(), providers); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { r.Cut(tb) })
	return r
}

// LaunchNode is [Suite.AddNode] for a program that is no test. The caller closes the node.
func (s *Suite) LaunchNode(ctx context.Context, name string, providers ...scripted.Provider) (*Remote, error) {
	node, err := Launch(ctx, Options{Providers: []scripted.Provider{}})
	if err != nil {
		return nil, err
	}
	r := &Remote{Name: name, controller: s, Suite: node}
	if err = r.connect(ctx, providers); err == nil {
		_, err = s.Client.AddNode(ctx, api.AddNode{Name: name, SSH: name})
	}
	if err != nil {
		return nil, errors.Join(err, node.Close())
	}
	return r, nil
}

// connect gives the node its CLIs, and the controller an ssh that reaches it.
func (r *Remote) connect(ctx context.Context, providers []scripted.Provider) error {
	r.Home.ModelURL = r.controller.Home.ModelURL
	words := []string{"#!/bin/sh\nexec env -i"}
	for _, entry := range append(slices.Clone(r.Env), "PATH="+r.Bin+":/usr/bin:/bin") {
		words = append(words, realcli.Quote(entry))
	}
	return errors.Join(
		r.Home.Add(ctx, providers...),
		realcli.WriteExecutable(filepath.Join(r.controller.Home.Bin(), "ssh"), standInSSH),
		realcli.WriteExecutable(r.script(), strings.Join(words, " ")+` sh -c "$1"`+"\n"),
	)
}

func (r *Remote) script() string { return filepath.Join(r.controller.Home.Dir, "hosts", r.Name) }

// relays are the node's ends of the controller's connections.
func (r *Remote) relays() []procs.Process {
	return slices.DeleteFunc(r.Processes(), func(p procs.Process) bool { return !isRelay(p) })
}

func isRelay(p procs.Process) bool {
	return p.Name() == string(Node) && slices.Contains(p.Args, "stdio")
}

// Cut drops the connection, and refuses new ones until [Remote.Mend].
func (r *Remote) Cut(tb testing.TB) {
	tb.Helper()
	r.setMode(tb, 0o600)
	Eventually(tb, "the connection to "+r.Name+" to drop", func() bool {
		relays := r.relays()
		for _, p := range relays {
			p.Signal(syscall.SIGKILL)
		}
		return len(relays) == 0
	})
}

// Hang makes the connection go silent, and refuses new ones until [Remote.Mend].
func (r *Remote) Hang(tb testing.TB) {
	tb.Helper()
	r.setMode(tb, 0o600)
	for _, p := range r.relays() {
		p.Signal(syscall.SIGSTOP)
	}
}

// Mend lets the controller connect again, which it does by itself.
func (r *Remote) Mend(tb testing.TB) {
	tb.Helper()
	for _, p := range r.relays() {
		p.Signal(syscall.SIGCONT)
	}
	r.setMode(tb, 0o700)
}

func (r *Remote) setMode(tb testing.TB, mode os.FileMode) {
	tb.Helper()
	if err := os.Chmod(r.script(), mode); err != nil {
		tb.Fatal(err)
	}
}

// Await waits until the controller shows the node in a state.
func (r *Remote) Await(tb testing.TB, state api.NodeState) api.Node {
	tb.Helper()
	var found api.Node
	Eventually(tb, fmt.Sprintf("the node %s to be %s", r.Name, state), func() bool {
		for node, err := range r.controller.Client.Nodes(tb.Context()) {
			if err == nil && node.Name == r.Name {
				found = node
			}
		}
		return found.State == state
	})
	return found
}
