package node

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/node/internal/confine"
	"github.com/firefly-bridge/firefly/pkg/node/internal/direct"
	"github.com/firefly-bridge/firefly/pkg/node/internal/openssh"
	"github.com/firefly-bridge/firefly/pkg/node/internal/probe"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
	"github.com/firefly-bridge/firefly/pkg/node/internal/workspace"
)

// server holds the parts that answer the methods of [nodeproto].
type server struct {
	folders     folders
	prober      *probe.Prober
	ssh         *openssh.Client
	workspaces  *workspace.Manager
	confiner    *confine.Confiner
	source      *userenv.Source
	spools      *perController[*spool.Set]
	dispatchers *perController[*direct.Dispatcher]
}

func newServer(where paths.Paths, source *userenv.Source) (*server, error) {
	// Workspaces are compared by path, so theirs must be canonical from the start.
	state, err := filepath.EvalSymlinks(where.State)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	root := filepath.Join(state, "node")
	scratch := filepath.Join(root, ".scratch")
	s := &server{folders: folders(root), prober: probe.New(source), ssh: openssh.New(source, scratch), confiner: confine.New(source, where), source: source}
	s.spools = newPerController(s.folders, func(dir string) (*spool.Set, error) { return spool.OpenSet(dir, self) })
	s.dispatchers = newPerController(s.folders, func(dir string) (*direct.Dispatcher, error) {
		return direct.Open(direct.Places{Dir: filepath.Join(dir, "launches"), Sockets: filepath.Join(where.Runtime, "agents"), Program: self})
	})
	s.workspaces, err = workspace.NewManager(source, scratch)
	return s, err
}

// Close stops delivering, and watching the spools.
func (s *server) Close() error { return errors.Join(s.dispatchers.Close(), s.spools.Close()) }

// handler serves the methods. Those that wait without end give way when lifetime ends.
func (s *server) handler(lifetime context.Context) http.Handler {
	mux := http.NewServeMux()
	nodeproto.FindCLIsMethod.Handle(mux, s.findCLIs)
	nodeproto.CheckCLIMethod.Handle(mux, s.checkCLI)
	nodeproto.PrepareCLIMethod.Handle(mux, s.prepareCLI)
	nodeproto.DeleteSessionsMethod.Handle(mux, s.deleteSessions)
	nodeproto.ReadAgentFilesMethod.Handle(mux, readAgentFiles)
	nodeproto.InheritMethod.Handle(mux, s.inherit)
	nodeproto.InspectCommandMethod.Handle(mux, s.inspectCommand)
	nodeproto.FindSSHAgentMethod.Handle(mux, s.findSSHAgent)

	nodeproto.ListWorkspacesMethod.Handle(mux, on(s.area, workspace.Area.List))
	nodeproto.ResolveMethod.Handle(mux, on(s.area, workspace.Area.Resolve))
	nodeproto.PrepareMethod.Handle(mux, on(s.area, workspace.Area.Prepare))
	nodeproto.NoteSetupMethod.Handle(mux, on(s.area, workspace.Area.NoteSetup))
	nodeproto.CommitMethod.Handle(mux, on(s.area, workspace.Area.Commit))
	nodeproto.DiffMethod.Handle(mux, on(s.area, workspace.Area.Diff))
	nodeproto.MergeMethod.Handle(mux, on(s.area, workspace.Area.Merge))
	nodeproto.MergeForkMethod.Handle(mux, on(s.area, workspace.Area.MergeFork))
	nodeproto.MergeFarForkMethod.Handle(mux, on(s.area, workspace.Area.MergeFarFork))
	nodeproto.CleanMethod.Handle(mux, on(s.area, workspace.Area.Clean))
	nodeproto.FurnishMethod.Handle(mux, on(s.area, noAnswer(workspace.Area.Furnish)))
	nodeproto.SettleWorkMethod.Handle(mux, on(s.area, workspace.Area.Settle))
	nodeproto.ConfineMethod.Handle(mux, on(s.area, s.confine))
	nodeproto.EncloseMethod.Handle(mux, on(s.area, s.enclose))
	nodeproto.StackMethod.Handle(mux, on(s.area, workspace.Area.Stack))
	nodeproto.LayOutMethod.Handle(mux, on(s.area, workspace.Area.LayOut))
	nodeproto.SealMethod.Handle(mux, on(s.area, workspace.Area.Seal))
	nodeproto.AdvanceMethod.Handle(mux, on(s.area, workspace.Area.Advance))
	nodeproto.ClearMethod.Handle(mux, on(s.area, noAnswer(workspace.Area.Clear)))
	nodeproto.BringInMethod.Handle(mux, on(s.area, workspace.Area.BringIn))
	nodeproto.ProposeMethod.Handle(mux, on(s.area, workspace.Area.Propose))
	nodeproto.ListCommitsMethod.Handle(mux, on(s.area, workspace.Area.ListCommits))
	nodeproto.ExportMethod.Handle(mux, on(s.area, workspace.Area.Export))
	nodeproto.ImportMethod.Handle(mux, on(s.area, workspace.Area.Import))
	nodeproto.NoteMergedMethod.Handle(mux, on(s.area, workspace.Area.NoteMerged))
	nodeproto.HoldMethod.Handle(mux, on(s.area, noAnswer(workspace.Area.Hold)))
	nodeproto.DropFetchedMethod.Handle(mux, on(s.area, noAnswer(workspace.Area.DropFetched)))

	nodeproto.LayoutMethod.Handle(mux, on(s.area, workspace.Area.Layout))
	nodeproto.IsMadeMethod.Handle(mux, on(s.area, workspace.Area.IsMade))
	nodeproto.DescribeOriginMethod.Handle(mux, on(s.area, workspace.Area.DescribeOrigin))
	nodeproto.ReadIncludedMethod.Handle(mux, on(s.area, workspace.Area.ReadIncluded))
	nodeproto.OpenMirrorMethod.Handle(mux, on(s.area, noAnswer(workspace.Area.OpenMirror)))
	nodeproto.PointMirrorMethod.Handle(mux, on(s.area, noAnswer(workspace.Area.PointMirror)))
	nodeproto.FindMissingMethod.Handle(mux, on(s.area, workspace.Area.FindMissing))
	nodeproto.PackStream.Handle(mux, streamOn(s.area, workspace.Area.Pack))
	nodeproto.UnpackStream.Handle(mux, streamOn(s.area, workspace.Area.Unpack))

	nodeproto.OpenSpoolMethod.Handle(mux, on(s.spools.get, (*spool.Set).Open))
	nodeproto.PushMethod.Handle(mux, on(s.spools.get, (*spool.Set).Push))
	nodeproto.CollectMethod.Handle(mux, on(s.spools.get, until(lifetime, (*spool.Set).Collect)))
	nodeproto.SettleMethod.Handle(mux, on(s.spools.get, noAnswer((*spool.Set).Settle)))
	nodeproto.ReadOutboxMethod.Handle(mux, on(s.spools.get, (*spool.Set).ReadOutbox))
	nodeproto.ArchiveSpoolMethod.Handle(mux, s.archiveSpool)

	nodeproto.PrepareAdapterMethod.Handle(mux, on(s.dispatchers.get, (*direct.Dispatcher).Prepare))
	nodeproto.RuntimesMethod.Handle(mux, on(s.dispatchers.get, until(lifetime, (*direct.Dispatcher).AwaitRuntimes)))
	nodeproto.RebindMethod.Handle(mux, on(s.dispatchers.get, (*direct.Dispatcher).Rebind))
	nodeproto.ReconcileDirectMethod.Handle(mux, on(s.dispatchers.get, noAnswer((*direct.Dispatcher).Reconcile)))

	nodeproto.ConnectStream.Handle(mux, s.ssh.Connect)
	nodeproto.UpgradeMethod.Handle(mux, s.ssh.Upgrade)
	return transport.Identify(transport.Node, mux)
}

func (s *server) findCLIs(ctx context.Context, _ nodeproto.Request[transport.None]) (nodeproto.Inventory, error) {
	return s.prober.Find(ctx), nil
}

func (s *server) checkCLI(ctx context.Context, request nodeproto.Request[nodeproto.CLISpec]) (transport.None, error) {
	return transport.None{}, s.prober.Check(ctx, request.Args)
}

func (s *server) prepareCLI(ctx context.Context, request nodeproto.Request[nodeproto.CLISpec]) (nodeproto.Installation, error) {
	dir, err := s.folders.join(request.Controller, "profiles", request.Args.Profile)
	if err != nil {
		return nodeproto.Installation{}, err
	}
	installation, err := s.prober.Prepare(ctx, dir, request.Args)
	if request.Args.TrySandbox {
		installation.Secrets = s.confiner.Secrets(s.source.Env(ctx))
	}
	return installation, err
}

func readAgentFiles(_ context.Context, request nodeproto.Request[string]) ([]nodeproto.AgentFile, error) {
	return probe.ReadAgentFiles(request.Args), nil
}

func (s *server) inherit(ctx context.Context, request nodeproto.Request[nodeproto.InheritRequest]) (nodeproto.Inherited, error) {
	dir, err := s.folders.join(request.Controller, "profiles", request.Args.CLI.Profile)
	if err != nil {
		return nodeproto.Inherited{}, err
	}
	return s.prober.Inherit(ctx, dir, request.Args)
}

func (s *server) confine(area workspace.Area, ctx context.Context, request nodeproto.ConfineRequest) (nodeproto.Confinement, error) { //nolint:revive // the shape of a method
	folders, err := area.Folders(ctx, request.Workspace)
	if err != nil {
		return nodeproto.Confinement{}, err
	}
	return s.confiner.Confine(ctx, request, folders)
}

func (s *server) enclose(area workspace.Area, ctx context.Context, request nodeproto.EncloseRequest) (nodeproto.Confinement, error) { //nolint:revive // the shape of a method
	folders, err := area.Folders(ctx, request.Workspace)
	if err != nil {
		return nodeproto.Confinement{}, err
	}
	return s.confiner.Enclose(ctx, request, folders)
}

func (s *server) deleteSessions(ctx context.Context, request nodeproto.Request[nodeproto.DeleteSessionsRequest]) (transport.None, error) {
	dir, err := s.folders.join(request.Controller, "profiles", request.Args.CLI.Profile)
	if err != nil {
		return transport.None{}, err
	}
	return transport.None{}, s.prober.DeleteSessions(ctx, dir, request.Args)
}

func (s *server) inspectCommand(ctx context.Context, request nodeproto.Request[nodeproto.CommandSpec]) (nodeproto.Command, error) {
	return s.prober.Inspect(ctx, request.Args)
}

func (s *server) area(controller string) (workspace.Area, error) {
	dir, err := s.folders.join(controller)
	return s.workspaces.Area(dir), err
}

// archiveSpool first stops delivering from the spool.
func (s *server) archiveSpool(ctx context.Context, request nodeproto.Request[nodeproto.ArchiveRequest]) (transport.None, error) {
	dispatcher, err := s.dispatchers.get(request.Controller)
	if err == nil {
		err = dispatcher.Forget(request.Args.Agent)
	}
	if err != nil {
		return transport.None{}, err
	}
	return on(s.spools.get, noAnswer((*spool.Set).Archive))(ctx, request)
}

// until ends a wait, which can fail in no other way, when lifetime does.
func until[T, In, Out any](lifetime context.Context, wait method[T, In, Out]) method[T, In, Out] {
	return func(part T, ctx context.Context, in In) (Out, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(lifetime, cancel)()
		out, err := wait(part, ctx, in)
		if err != nil {
			return out, api.Errorf(api.CodeUnavailable, "%s is stopping; try again", program)
		}
		return out, nil
	}
}

func noAnswer[T, In any](call func(T, context.Context, In) error) method[T, In, transport.None] {
	return func(part T, ctx context.Context, in In) (transport.None, error) {
		return transport.None{}, call(part, ctx, in)
	}
}
