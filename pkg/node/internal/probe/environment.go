package probe

import (
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// environments are the variables of a profile's two kinds of worker.
type environments struct {
	inference, agent userenv.Vars
	warnings         []string
}

func newEnvironments(env *userenv.Env, path userenv.Path, spec nodeproto.CLISpec, own ownSettings) environments {
	cli := spec.Provider.Describe()
	allowed := slices.Concat(cli.Settings, cli.Certificates, []string{cli.LoginVariable})
	if spec.AllowAPIBilling {
		allowed = slices.Concat(allowed, cli.BillingSwitches, cli.BillingCompanions)
	}
	e := environments{
		inference: env.ForChild(path, allowed...),
		agent:     env.ForChild(path, slices.Concat(allowed, userenv.Toolchains(), userenv.Git())...),
	}
	// As in the CLI itself, its file wins over the shell.
	carried := own.vars.Only(slices.Concat(userenv.Network(), cli.Certificates)...)
	maps.Copy(e.inference, carried)
	maps.Copy(e.agent, carried)
	if own.unread != nil {
		e.warnings = append(e.warnings, fmt.Sprintf("any proxy or certificate settings of %s's own are not used, as their file cannot be read: %v", cli.Title, own.unread))
	}
	for _, name := range slices.Sorted(maps.Keys(spec.AgentEnv)) {
		switch {
		case !spec.AllowAPIBilling && userenv.Matches(name, cli.BillingSwitches):
			e.warnings = append(e.warnings, fmt.Sprintf(
				"profiles.%s.env.%s is withheld, as it would displace the subscription; set profiles.%[1]s.allow_api_billing = true to pass it",
				spec.Profile, name))
		case upkeepOf(spec.Provider).isolate != nil && name == cli.HomeVariable:
			e.warnings = append(e.warnings, fmt.Sprintf(
				"profiles.%s.env.%s is ignored, as %s runs in a private home; set it in your shell's profile instead", spec.Profile, name, cli.Title))
		default:
			e.agent[name] = spec.AgentEnv[name]
		}
	}
	for _, vars := range []userenv.Vars{e.inference, e.agent} {
		// They go together: a key that was meant for Firefly is of no use anywhere else.
		if switches := vars.Only(cli.BillingSwitches...); pointsAtFirefly(switches, spec.OwnURLs) {
			maps.DeleteFunc(vars, func(name, _ string) bool { return userenv.Matches(name, cli.BillingSwitches) })
		}
	}
	return e
}

// pointsAtFirefly reports whether some variables have a token of Firefly's, or one of its addresses.
func pointsAtFirefly(vars userenv.Vars, ownURLs []string) bool {
	for _, value := range vars {
		address, err := url.Parse(value)
		isOwn := func(own string) bool {
			isLocal := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
			return own == "http://"+address.Host || isLocal && strings.HasSuffix(own, ":"+address.Port())
		}
		if strings.HasPrefix(value, nodeproto.TokenPrefix) || err == nil && slices.ContainsFunc(ownURLs, isOwn) {
			return true
		}
	}
	return false
}
