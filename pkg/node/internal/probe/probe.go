// Package probe finds the coding CLIs and makes them ready to start.
//
// The CLI holds the login: probe looks at a sign-in file's metadata and links to
// it, but never opens it. A setting that would bill an API key reaches a CLI only
// if its profile opts in.
package probe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/clifiles"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

const queryTimeout = 30 * time.Second

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+[-+.0-9A-Za-z]*`)

// Prober remembers what it learned by running a CLI, until that CLI changes. It is
// safe for concurrent use.
type Prober struct {
	// TrialMark, unless it is empty, is a KEY=VALUE for the environment of each trial of a sandbox.
	TrialMark string

	source *userenv.Source
	// renewing is held while a CLI may be renewing the sign-in, which all profiles share.
	renewing sync.Mutex

	mu       sync.Mutex
	profiles map[string]*examined // by the profile's folder
	lastSeen map[string]string    // where a search last found each name
}

// examined is what one profile's CLI said of itself. Its lock also guards the
// profile's folder.
type examined struct {
	sync.Mutex
	program         string // the stamp of the files that answered
	version         string
	catalog         catalog
	sandboxWorkedAt time.Time
}

// New returns a prober that has learned nothing yet.
func New(source *userenv.Source) *Prober {
	return &Prober{source: source, profiles: map[string]*examined{}, lastSeen: map[string]string{}}
}

// Find forgets what was learned, and lists the CLIs that exist under their usual names.
func (p *Prober) Find(ctx context.Context) nodeproto.Inventory {
	p.source.Forget()
	p.mu.Lock()
	known := slices.Collect(maps.Values(p.profiles))
	p.mu.Unlock()
	for _, cli := range known {
		cli.Lock()
		cli.program = "" // a wrapper script stays the same when the CLI behind it changes
		cli.Unlock()
	}

	env := p.source.Env(ctx)
	path := env.Path()
	found := nodeproto.Inventory{CLIs: map[config.Provider]nodeproto.FoundCLI{}}
	for _, provider := range config.Providers() {
		if executable, _ := p.search(path, string(provider)); executable != "" {
			found.CLIs[provider] = nodeproto.FoundCLI{Executable: executable, HasLogin: hasLogin(env, provider)}
		}
	}
	return found
}

func hasLogin(env *userenv.Env, provider config.Provider) bool {
	_, err := os.Stat(loginFile(env, provider))
	return err == nil || env.Get(provider.Describe().LoginVariable) != ""
}

// Check refuses if a profile's CLI is missing, or plainly has no sign-in. It runs nothing.
func (p *Prober) Check(ctx context.Context, spec nodeproto.CLISpec) error {
	env, cli := p.source.Env(ctx), spec.Provider.Describe()
	if _, err := p.locate(env.Path(), spec); err != nil {
		return err
	}
	own := readSettings(env, spec)
	if own.refusal != nil {
		return own.refusal
	}
	mayHaveAnother := spec.AllowAPIBilling || spec.AgentEnv[cli.HomeVariable] != "" || spec.AgentEnv[cli.LoginVariable] != ""
	if cli.SignIn == "" || mayHaveAnother || hasLogin(env, spec.Provider) {
		return nil
	}
	return api.Errorf(api.CodeCLINotSignedIn, "%s", cmp.Or(own.advice, fmt.Sprintf("%s is not signed in; run `%s`", cli.Title, cli.SignIn)))
}

// Prepare makes a profile's CLI ready, keeping its private files in dir.
func (p *Prober) Prepare(ctx context.Context, dir string, spec nodeproto.CLISpec) (nodeproto.Installation, error) {
	env := p.source.Env(ctx)
	path := env.Path()
	executable, err := p.locate(path, spec)
	if err != nil {
		return nodeproto.Installation{}, err
	}
	argv, err := commandLine(path, spec, executable)
	if err != nil {
		return nodeproto.Installation{}, err
	}
	own := readSettings(env, spec)
	vars := newEnvironments(env, path.With(filepath.Dir(executable)), spec, own)

	cli := p.profile(dir)
	cli.Lock()
	defer cli.Unlock()
	neutral := filepath.Join(dir, "empty")
	if err := os.MkdirAll(neutral, 0o700); err != nil {
		return nodeproto.Installation{}, err
	}
	var isolation []string
	if isolate := upkeepOf(spec.Provider).isolate; isolate != nil {
		if isolation, err = isolate(env, dir, vars); err != nil {
			return nodeproto.Installation{}, err
		}
	}
	inference := vars.inference.List()
	asWorker := subprocess.Command{Argv: argv, Env: inference, Dir: neutral}
	if program := stamp(argv...); cli.program != program {
		if err := cli.examine(ctx, spec, asWorker); err != nil {
			return nodeproto.Installation{}, err
		}
		cli.program = program
	}
	source := func() string { return cli.program + stamp(loginFile(env, spec.Provider)) }
	p.refreshCatalog(ctx, &cli.catalog, spec, dir, asWorker, source)
	return nodeproto.Installation{
		Executable:     executable,
		Argv:           argv,
		Version:        cli.version,
		InferenceEnv:   inference,
		NeutralDir:     neutral,
		ModelCatalog:   cli.catalog.path,
		ContextWindows: cli.catalog.contextWindows,
		AgentEnv:       vars.agent.List(),
		SignInAdvice:   own.advice,
		SignInError:    own.refusal,
		Billing:        own.billing,
		Model:          own.model,
		SandboxError:   cli.checkSandbox(ctx, spec, asWorker, p.TrialMark),
		Fingerprint:    digest(slices.Concat([]string{source(), cli.version, cli.catalog.path, cli.catalog.digest, own.advice, own.billing}, inference, isolation)),
		Warnings:       slices.Concat(vars.warnings, cli.warnings(spec, executable)),
	}, nil
}

func (p *Prober) profile(dir string) *examined {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.profiles[dir] == nil {
		p.profiles[dir] = &examined{}
	}
	return p.profiles[dir]
}

// examine runs the CLI as an inference worker would be run, so that whatever
// would stop a worker shows here.
func (e *examined) examine(ctx context.Context, spec nodeproto.CLISpec, cli subprocess.Command) error {
	if spec.Provider.Describe().Custom { // it might do anything if it were asked
		return nil
	}
	out, err := query(ctx, cli, "--version")
	if err != nil {
		return api.Errorf(api.CodeCLINotInstalled,
			"%s does not start: `%s --version` failed (%v); reinstall it with `%s`, or set profiles.%s.executable to the real program",
			spec.Provider.Title(), cli.Argv[len(cli.Argv)-1], err, spec.Provider.Describe().Install, spec.Profile)
	}
	e.version, e.catalog, e.sandboxWorkedAt = string(versionNumber.Find(out)), catalog{}, time.Time{}
	return nil
}

func (e *examined) warnings(spec nodeproto.CLISpec, executable string) (all []string) {
	cli := spec.Provider.Describe()
	if e.version == "" && !cli.Custom {
		all = append(all, fmt.Sprintf("`%s --version` printed no version; check that it is %s", executable, cli.Title))
	}
	if e.catalog.failure != nil {
		all = append(all, fmt.Sprintf("%s did not give its model catalog (%v); update it with `%s`", cli.Title, e.catalog.failure, cli.Install))
	}
	return all
}

func query(ctx context.Context, cli subprocess.Command, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, queryTimeout, fmt.Errorf("no answer in %s", queryTimeout))
	defer cancel()
	cli.Argv = slices.Concat(cli.Argv, args)
	return cli.Output(ctx)
}

func loginFile(env *userenv.Env, provider config.Provider) string {
	return filepath.Join(clifiles.Home(env, provider), provider.Describe().LoginFile)
}

// stamp changes when any of the files does. It uses the inode's change time, as
// an installer may give every version's files the same modification time.
func stamp(files ...string) string {
	var stamps strings.Builder
	for _, file := range files {
		var info syscall.Stat_t
		_ = syscall.Stat(file, &info) // an absent file has a stamp too
		fmt.Fprintln(&stamps, file, info.Dev, info.Ino, info.Size, info.Ctim.Nano())
	}
	return stamps.String()
}

func digest(parts []string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
