package node

import (
	"context"
	"net/http"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/node/internal/openssh"
	"github.com/firefly-bridge/firefly/pkg/node/internal/probe"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
	"github.com/firefly-bridge/firefly/pkg/node/internal/workspace"
)

// server keeps each controller's files in a folder of its own.
type server struct {
	dir        string
	prober     *probe.Prober
	workspaces *workspace.Manager
	racks      *racks
	offices    *offices
}

func newHandler(ctx context.Context, spools *racks, delivery *offices, state string, source *userenv.Source) (http.Handler, error) {
	// Workspaces are compared by path, so theirs must be canonical from the start.
	state, err := filepath.EvalSymlinks(state)
	if err != nil {
		return nil, err
	}
	s := &server{dir: filepath.Join(state, "node"), prober: probe.New(source), racks: spools, offices: delivery}
	scratch := filepath.Join(s.dir, ".scratch")
	if s.workspaces, err = workspace.NewManager(source, scratch); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	nodeproto.FindCLIsMethod.Handle(mux, s.findCLIs)
	nodeproto.PrepareCLIMethod.Handle(mux, s.prepareCLI)
	nodeproto.InspectCommandMethod.Handle(mux, s.inspectCommand)
	nodeproto.ResolveMethod.Handle(mux, inArea(s, workspace.Area.Resolve))
	nodeproto.PrepareMethod.Handle(mux, inArea(s, workspace.Area.Prepare))
	nodeproto.CommitMethod.Handle(mux, inArea(s, workspace.Area.Commit))
	nodeproto.DiffMethod.Handle(mux, inArea(s, workspace.Area.Diff))
	nodeproto.MergeMethod.Handle(mux, inArea(s, workspace.Area.Merge))
	nodeproto.CleanMethod.Handle(mux, inArea(s, workspace.Area.Clean))
	nodeproto.ListCommitsMethod.Handle(mux, inArea(s, workspace.Area.ListCommits))
	nodeproto.ExportMethod.Handle(mux, inArea(s, workspace.Area.Export))
	nodeproto.ImportMethod.Handle(mux, inArea(s, workspace.Area.Import))
	nodeproto.NoteMergedMethod.Handle(mux, inArea(s, workspace.Area.NoteMerged))
	ssh := openssh.New(source, scratch)
	nodeproto.ConnectStream.Handle(mux, ssh.Connect)
	nodeproto.UpgradeMethod.Handle(mux, ssh.Upgrade)
	s.serveSpools(ctx, mux)
	s.serveAdapters(ctx, mux)
	return transport.Identify(transport.Node, mux), nil
}

func (s *server) findCLIs(ctx context.Context, _ nodeproto.Request[transport.None]) (nodeproto.Inventory, error) {
	return s.prober.Find(ctx), nil
}

func (s *server) prepareCLI(ctx context.Context, request nodeproto.Request[nodeproto.CLISpec]) (nodeproto.Installation, error) {
	dir, err := s.folder(request.Controller, "profiles", request.Args.Profile)
	if err != nil {
		return nodeproto.Installation{}, err
	}
	return s.prober.Prepare(ctx, dir, request.Args)
}

func (s *server) inspectCommand(ctx context.Context, request nodeproto.Request[nodeproto.CommandSpec]) (nodeproto.Command, error) {
	return s.prober.Inspect(ctx, request.Args)
}

// inArea serves an operation on the workspaces of the controller that asks.
func inArea[In, Out any](
	s *server, operation func(workspace.Area, context.Context, In) (Out, error),
) func(context.Context, nodeproto.Request[In]) (Out, error) {
	return func(ctx context.Context, request nodeproto.Request[In]) (Out, error) {
		dir, err := s.folder(request.Controller)
		if err != nil {
			var none Out
			return none, err
		}
		return operation(s.workspaces.Area(dir), ctx, request.Args)
	}
}

// folder joins names that came in a request, each of which must be one plain component.
func (s *server) folder(names ...string) (string, error) {
	dir := s.dir
	for _, name := range names {
		if name == "" || name[0] == '.' || name[0] == '/' || name != filepath.Base(name) {
			return "", api.Errorf(api.CodeInvalidRequest, "%q cannot name a controller or a profile", name)
		}
		dir = filepath.Join(dir, name)
	}
	return dir, nil
}
