// Command demo is make run. It serves Firefly from a checkout and prints a
// request to try. Where no CLI is signed in, it serves the real Codex CLI on the
// scripted model instead, under a home and a config of its own.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

const demoConfig = `default_profile = "demo"

[profiles.demo]
provider = "codex"
executable = %q

[profiles.codex]
enabled = false

[profiles.claude]
enabled = false
`

const instructions = `
URL:    %[1]s/v1
Token:  %[2]s

curl %[1]s/v1/chat/completions -H 'Authorization: Bearer %[2]s' -H 'Content-Type: application/json' -d '{"model":"bridge/%[3]s","messages":[{"role":"user","content":"Say hello"}]}'

`

type options struct{ bin, dir, listen string }

func main() {
	var opts options
	flag.StringVar(&opts.bin, "bin", "bin", "the `folder` of the programs")
	flag.StringVar(&opts.dir, "dir", ".cache/run", "the `folder` for the demo profile's home and config")
	flag.StringVar(&opts.listen, "listen", "", "the HTTP `address`, in place of the configured one")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, opts)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "make run:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts options) error {
	if running, err := client.DialLocal(ctx); err == nil {
		running.Close()
		return fmt.Errorf("a Firefly service is already running; use it (%[1]s/firefly env), or end it first (%[1]s/firefly stop)", opts.bin)
	}
	own, err := serve(ctx, opts, os.Environ())
	if err != nil {
		return err
	}
	if readyProfile(own.status) != "" {
		return present(ctx, own)
	}
	if err := own.stop(); err != nil {
		return err
	}
	fmt.Println("No CLI is signed in to a subscription.")
	for _, profile := range own.status.Profiles {
		fmt.Printf("  %s: %v\n", profile.Name, profile.Error)
	}
	fmt.Println(`Serving a "demo" profile instead: the official Codex CLI on a scripted model.`)
	return runDemo(ctx, opts)
}

func runDemo(ctx context.Context, opts options) error {
	model, err := scripted.Start(scripted.Options{Default: scripted.Obey, Forget: true})
	if err != nil {
		return err
	}
	defer model.Close()
	dir, err := filepath.Abs(opts.dir)
	if err != nil {
		return err
	}
	home := &realcli.Home{Dir: dir, ModelURL: model.URL()}
	config := filepath.Join(dir, ".config", "firefly", "config.toml")
	if err := errors.Join(
		home.Add(ctx, scripted.Codex),
		os.MkdirAll(filepath.Dir(config), 0o700),
		os.WriteFile(config, fmt.Appendf(nil, demoConfig, home.Executable(scripted.Codex)), 0o600),
	); err != nil {
		return err
	}
	// State and sockets stay the user's, so that firefly commands find the demo.
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		state = filepath.Join(os.Getenv("HOME"), ".local", "state")
	}
	demo, err := serve(ctx, opts, append(home.Env(), "XDG_STATE_HOME="+state, "XDG_RUNTIME_DIR="+os.Getenv("XDG_RUNTIME_DIR")))
	if err != nil {
		return err
	}
	return present(ctx, demo)
}

// readyProfile names a profile that can answer, the default one if it can.
func readyProfile(status api.Status) string {
	var ready []string
	for _, profile := range status.Profiles {
		if profile.Ready {
			ready = append(ready, profile.Name)
		}
	}
	if len(ready) == 0 {
		return ""
	}
	return ready[max(0, slices.Index(ready, status.DefaultProfile))]
}

// present says how to use a service, and waits for it to end.
func present(ctx context.Context, s *service) error {
	profile := readyProfile(s.status)
	if profile == "" || len(s.status.URLs) == 0 {
		return errors.Join(fmt.Errorf("the service cannot answer over HTTP: %+v", s.status), s.stop())
	}
	token, err := s.client.DefaultToken(ctx)
	if err != nil {
		return errors.Join(err, s.stop())
	}
	fmt.Printf(instructions, s.status.URLs[0], token.Secret, profile)
	fmt.Println("Ctrl-C stops it.")
	s.output.release()
	return <-s.ended
}
