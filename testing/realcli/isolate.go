package realcli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

// stageVariable tells a re-executed program how far it has come.
const (
	stageVariable = "FIREFLY_TEST_NAMESPACE"
	stageEntering = "entering"
	stageInside   = "inside"
)

// Main is the TestMain of a package that runs real CLIs; see [Isolate].
func Main(m *testing.M, prepare ...func(context.Context) error) {
	Isolate(prepare...)
	m.Run()
}

// Isolate moves the program into a network namespace that holds only loopback.
//
// The first process installs both CLIs and calls each prepare function, while
// there is still a network. It then runs the program again in the namespace,
// where Isolate returns, and exits with that run's status. A process left
// behind by the run is killed and makes it fail, as does a machine that allows
// no namespace.
func Isolate(prepare ...func(context.Context) error) {
	var err error
	status := 1
	switch os.Getenv(stageVariable) {
	case stageInside:
		if err = CheckIsolated(); err == nil {
			return
		}
	case stageEntering:
		err = enter()
	default:
		status, err = supervise(prepare)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		status = max(status, 1)
	}
	os.Exit(status)
}

// CheckIsolated fails unless the process has no way to another machine.
func CheckIsolated() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("a real CLI could reach the network through %s; call realcli.Main from TestMain", i.Name)
		}
	}
	return nil
}

func supervise(prepare []func(context.Context) error) (int, error) {
	ctx := context.Background()
	for _, p := range scripted.Providers() {
		if _, err := Install(ctx, p); err != nil {
			return 1, err
		}
	}
	for _, step := range prepare {
		if err := step(ctx); err != nil {
			return 1, err
		}
	}
	// As subreaper this process inherits every orphan, so none can hide.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 1, err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGCHLD)
	child, err := startInNamespace()
	if err != nil {
		return 1, err
	}
	status := reapUntilExit(child, signals)
	self := os.Getpid()
	return status, procs.Sweep(func() []procs.Process { return procs.Descendants(self) })
}

// startInNamespace runs this program again, in a new network namespace. A user
// who may not make one gets it inside a user namespace, under their own IDs.
func startInNamespace() (*os.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cache, err := CacheDir()
	if err != nil {
		return nil, err
	}
	start := func(attributes *syscall.SysProcAttr) (*os.Process, error) {
		attributes.Pdeathsig = syscall.SIGKILL
		cmd := exec.CommandContext(context.Background(), self, os.Args[1:]...)
		// The cache is named outright, since a test may change $HOME.
		cmd.Env = append(os.Environ(), stageVariable+"="+stageEntering, cacheVariable+"="+cache)
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdin, os.Stdout, os.Stderr, attributes
		err := cmd.Start()
		return cmd.Process, err
	}
	child, err := start(&syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET})
	if errors.Is(err, syscall.EPERM) {
		child, err = start(&syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
			AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
		})
	}
	if err != nil {
		return nil, noNamespace(err)
	}
	return child, nil
}

func noNamespace(err error) error {
	return fmt.Errorf("the real CLIs run only in a loopback-only network namespace, and this machine refuses one: %w; "+
		"run as root, or allow unprivileged user namespaces (see docs/testing.md)", err)
}

// reapUntilExit collects children and passes signals on until child has ended.
func reapUntilExit(child *os.Process, signals <-chan os.Signal) int {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case err != nil:
			return 1
		case pid == child.Pid && status.Exited():
			return status.ExitStatus()
		case pid == child.Pid:
			return 128 + int(status.Signal())
		case pid == 0:
			if received := <-signals; received != syscall.SIGCHLD {
				_ = child.Signal(received) // fails only if the child has just ended
			}
		}
	}
}

// enter brings loopback up, then runs the program once more without the
// capability that this took: Codex's sandbox refuses to start with one.
func enter() error {
	if err := raiseLoopback(); err != nil {
		return noNamespace(err)
	}
	runtime.LockOSThread() // capabilities and the death signal belong to a thread
	self, err := os.Executable()
	if err := errors.Join(err,
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
		unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0),
		os.Setenv(stageVariable, stageInside),
	); err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, os.Environ())
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
