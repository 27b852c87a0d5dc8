package cgroup

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

const (
	// shimsLeaf holds the pool's own process and every shim. A shim stays out of its
	// worker's cgroup, so that no limit or kill reaches the one who must report it.
	shimsLeaf   = "shims"
	busTimeout  = 30 * time.Second
	errorExists = "org.freedesktop.systemd1.UnitExists"
)

// Pool is the service that holds the workers. Its zero value is ready for use.
type Pool struct {
	mu   sync.Mutex
	root Group
}

// Place is where workers can be born. With the zero Place they get no cgroup.
type Place struct{ Root Group }

// Shims is the cgroup for shims.
func (p Place) Shims() Group { return p.Worker(shimsLeaf) }

// Worker is the cgroup, not yet created, for the named worker.
func (p Place) Worker(name string) Group {
	if p.Root == "" {
		return ""
	}
	return p.Root.child(name)
}

// Controllers lists those that a worker's cgroup will have.
func (p Place) Controllers() []string {
	if p.Root == "" {
		return nil
	}
	return strings.Fields(p.Root.read("cgroup.subtree_control"))
}

// Enforces reports whether there is a controller for each of the limits that is set.
func (p Place) Enforces(limits spawnerproto.Limits) bool {
	has := func(controller string) bool { return slices.Contains(p.Controllers(), controller) }
	return (limits.MemoryMax == 0 || has("memory")) && (limits.CPUQuota == 0 || has("cpu")) && (limits.TasksMax == 0 || has("pids"))
}

// Place starts the pool unless it is running. If that cannot be done here, the
// error says why and the Place is the zero one.
func (p *Pool) Place(ctx context.Context) (Place, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, err := os.Stat(string(Place{p.root}.Shims())); err == nil {
		return Place{p.root}, nil
	}
	// Were this cut short, the caller's worker would silently lose its limits.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), busTimeout)
	defer cancel()
	var err error
	p.root, err = startPool(ctx)
	return Place{p.root}, err
}

// StopPoolIfEmpty stops the pool, unless a worker still lives in it. Unlike starting
// a worker, this can be done from outside the user manager, as from an ssh login.
func StopPoolIfEmpty(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	manager, err := usermanager.Connect(ctx)
	if err != nil {
		return nil // with no manager there is no pool
	}
	defer manager.Close()
	if !manager.Running(ctx, usermanager.PoolUnit) {
		return nil
	}
	root, err := findRoot(ctx, manager)
	if err != nil {
		return err
	}
	if children, err := root.children(); err != nil || !slices.Equal(children, []Group{root.child(shimsLeaf)}) {
		return err
	}
	return manager.Stop(ctx, usermanager.PoolUnit)
}

func startPool(ctx context.Context) (Group, error) {
	if _, err := findMount(); err != nil {
		return "", err
	}
	// The kernel lets a process start another only where both share a delegated ancestor.
	if own, _ := os.ReadFile("/proc/self/cgroup"); !strings.Contains(string(own), fmt.Sprintf("/user@%d.service/", os.Getuid())) {
		return "", errors.New("the spawner does not run under a systemd user manager, as it does after `systemctl --user start firefly`")
	}
	manager, err := usermanager.Connect(ctx)
	if err != nil {
		return "", err
	}
	defer manager.Close()
	sleep, err := exec.LookPath("sleep")
	if err != nil {
		return "", err
	}
	if err := startUnit(ctx, manager, sleep); err != nil {
		return "", fmt.Errorf("start %s: %w", usermanager.PoolUnit, err)
	}
	root, err := findRoot(ctx, manager)
	if err != nil {
		return "", err
	}
	if err := divide(root); err != nil {
		return "", err
	}
	if err := tryBirth(ctx, root.child(shimsLeaf), sleep); err != nil {
		return "", fmt.Errorf("this system does not let a process be born in a cgroup: %w", err)
	}
	return root, nil
}

func findRoot(ctx context.Context, manager *usermanager.Manager) (Group, error) {
	mount, err := findMount()
	if err != nil {
		return "", err
	}
	path, err := usermanager.Property[string](ctx, manager, usermanager.PoolUnit, "Service", "ControlGroup")
	if err != nil {
		return "", err
	}
	if path == "" {
		return "", fmt.Errorf("%s has no cgroup; see `systemctl --user status %[1]s`", usermanager.PoolUnit)
	}
	return Group(mount + path), nil
}

func findMount() (string, error) {
	for _, mount := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
		var info unix.Statfs_t
		if unix.Statfs(mount, &info) == nil && info.Type == unix.CGROUP2_SUPER_MAGIC {
			return mount, nil
		}
	}
	return "", errors.New("cgroup v2 is not mounted; boot with systemd.unified_cgroup_hierarchy=1")
}

func startUnit(ctx context.Context, manager *usermanager.Manager, sleep string) error {
	property := func(name string, value any) systemd.Property {
		return systemd.Property{Name: name, Value: dbus.MakeVariant(value)}
	}
	err := manager.StartTransient(ctx, usermanager.PoolUnit,
		systemd.PropDescription("Firefly workers"),
		systemd.PropType("exec"),
		// A service with no process has no cgroup.
		systemd.PropExecStart([]string{sleep, "infinity"}, true),
		property("Delegate", true),
		property("OOMPolicy", "continue"),
		// The default is meant for one service, not for every agent's build together.
		property("TasksMax", uint64(math.MaxUint64)),
		property("TimeoutStopUSec", uint64((15*time.Second).Microseconds())),
		// Past a start limit, workers would be born without cgroups and end with the spawner.
		property("StartLimitIntervalUSec", uint64(0)),
		property("CollectMode", "inactive-or-failed"),
	)
	if refusal, ok := errors.AsType[dbus.Error](err); ok && refusal.Name == errorExists {
		// It may exist and be stopped: systemd keeps it for as long as firefly.service, which is ordered after it.
		return manager.Start(ctx, usermanager.PoolUnit)
	}
	return err
}

// divide empties the root into a leaf, because only a cgroup with no process of
// its own may hand controllers to its children.
func divide(root Group) error {
	shims := root.child(shimsLeaf)
	if err := os.MkdirAll(string(shims), 0o700); err != nil {
		return err
	}
	for pid := range strings.FieldsSeq(root.read("cgroup.procs")) {
		if err := shims.write("cgroup.procs", pid); err != nil {
			return err
		}
	}
	for controller := range strings.FieldsSeq(root.read("cgroup.controllers")) {
		if slices.Contains([]string{"cpu", "memory", "pids"}, controller) {
			if err := root.write("cgroup.subtree_control", "+"+controller); err != nil {
				return err
			}
		}
	}
	return nil
}

// tryBirth finds a kernel or a seccomp filter without clone3 before a worker does.
func tryBirth(ctx context.Context, group Group, sleep string) error {
	cmd := exec.CommandContext(ctx, sleep, "0")
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	if err := group.Start(cmd); err != nil {
		return err
	}
	return cmd.Wait()
}
