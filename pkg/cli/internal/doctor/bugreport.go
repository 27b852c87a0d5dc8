package doctor

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/joho/godotenv"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
)

// recentFailures is how many failed jobs a bug report lists.
const recentFailures = 10

// bugReport is made only of versions, names, states and codes. No message goes into it, since
// a message may quote a path, a prompt, or a line of a file with a secret in it.
type bugReport struct {
	Firefly string `json:"firefly"`
	Service string `json:"service,omitempty"`
	System  string `json:"system"`
	Git     string `json:"git"`
	Tmux    string `json:"tmux"`
	// Network names the proxy and certificate variables that are set.
	Network  []string `json:"network"`
	Profiles []string `json:"profiles"`
	Usage    []string `json:"usage"`
	Checks   []string `json:"checks"`
	Failures []string `json:"failures"`
}

func newBugReport(ctx context.Context, env *command.Env, checks []check) bugReport {
	r := bugReport{Firefly: buildinfo.Version, System: describeSystem()}
	r.Git, _ = versionOf(ctx, "git", "--version") // empty if it is missing
	r.Tmux, _ = versionOf(ctx, "tmux", "-V")
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); networkVariable.MatchString(name) {
			r.Network = append(r.Network, name)
		}
	}
	for _, c := range checks {
		r.Checks = append(r.Checks, strings.TrimSpace(fmt.Sprintf("%s %s %s", c.State, c.Name, c.code)))
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if c, err := env.Connect(ctx); err == nil { // the checks say if the service does not answer
		defer c.Close()
		r.addService(ctx, c)
	}
	return r
}

var networkVariable = regexp.MustCompile(`(?i)^((https?|all|no)_proxy|ssl_cert_(file|dir)|node_extra_ca_certs)$`)

func describeSystem() string {
	release, _ := godotenv.Read("/etc/os-release") // either may be unknown
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	return fmt.Sprintf("%s, Linux %s, %s, %d processors", release["PRETTY_NAME"], bytes.TrimSpace(kernel), runtime.GOARCH, runtime.NumCPU())
}

func (r *bugReport) addService(ctx context.Context, c *client.Client) {
	status, _ := c.Status(ctx)
	r.Service = status.Version
	for _, p := range status.Profiles {
		r.Profiles = append(r.Profiles, fmt.Sprintf("%s: %s %s, model %s, mode %s, billing %s", p.Name, p.Provider, p.Version, cmp.Or(p.Model, "unknown"), p.Mode, cmp.Or(p.Billing, "none")))
	}
	for _, account := range status.Providers {
		for _, window := range account.Windows {
			r.Usage = append(r.Usage, fmt.Sprintf("%s %s: %.0f%%", account.Name, window.Name, window.UsedPercent))
		}
		for work, pause := range progress.Holds(account) {
			r.Usage = append(r.Usage, fmt.Sprintf("%s: %s is paused for %s", account.Name, work, pause.Reason))
		}
	}
	jobs, _ := c.ListJobs(ctx, api.JobFilter{State: api.JobFailed, All: true, Page: api.Page{Limit: recentFailures}})
	for _, job := range jobs.Data {
		if job.Error != nil {
			r.Failures = append(r.Failures, fmt.Sprintf("%s %s on %s: %s", job.CreatedAt.Format(time.RFC3339), job.Execution, job.Profile, job.Error.Code))
		}
	}
}

func (r bugReport) print(out *render.Output) {
	out.Linef("firefly %s, service %s", r.Firefly, cmp.Or(r.Service, "not running"))
	out.Linef("%s", r.System)
	out.Linef("%s, %s", cmp.Or(r.Git, "no git"), cmp.Or(r.Tmux, "no tmux"))
	for _, section := range []struct {
		title string
		lines []string
	}{{"Network variables", r.Network}, {"Profiles", r.Profiles}, {"Usage", r.Usage}, {"Checks", r.Checks}, {"Recent failures", r.Failures}} {
		if len(section.lines) > 0 {
			out.Linef("\n%s:", section.title)
		}
		for _, line := range section.lines {
			out.Linef("  %s", line)
		}
	}
}
