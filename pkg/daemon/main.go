// Package daemon is fireflyd, the only owner of Firefly's state. This package
// starts it, wires its parts together and stops it; the parts are in internal.
//
// Start-up holds the listeners, takes the owner lock, migrates, recovers and
// only then reports ready, so a second daemon changes nothing.
package daemon

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/logging"
)

const program = "fireflyd"

// exitBadConfig is EX_CONFIG, after which systemd does not restart the service.
const exitBadConfig = 78

type options struct{ exitWhenIdle bool }

// Main runs the program and returns its exit status.
func Main() int {
	var opts options
	flags := flag.NewFlagSet(program, flag.ContinueOnError)
	flags.BoolVar(&opts.exitWhenIdle, "exit-when-idle", false, "exit once no host is connected and no work remains")
	backupTo := flags.String("backup", "", "only copy the database to this `file`")
	restoreFrom := flags.String("restore", "", "only put this `file` in the database's place")
	version := flags.Bool("version", false, "print the version")
	switch err := flags.Parse(os.Args[1:]); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil || flags.NArg() > 0:
		fmt.Fprintln(os.Stderr, "Firefly starts this program itself; see `firefly serve` and firefly(7).")
		return 2
	case *backupTo != "":
		return onFile(backup, *backupTo)
	case *restoreFrom != "":
		return onFile(restore, *restoreFrom)
	case *version:
		fmt.Fprintln(os.Stdout, program, buildinfo.Version)
		return 0
	}

	log := logging.New(program)
	slog.SetDefault(log)
	syscall.Umask(0o077)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	err := run(ctx, opts, log)
	if err == nil {
		return 0
	}
	log.Error("failed", "error", err)
	if api.HasCode(err, api.CodeInvalidConfig) {
		return exitBadConfig
	}
	return 1
}
