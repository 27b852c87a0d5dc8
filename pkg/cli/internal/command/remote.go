package command

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// The variables that send commands over HTTP.
const (
	urlVariable   = "FIREFLY_URL"
	tokenVariable = "FIREFLY_TOKEN"
)

// ChooseService sets how commands reach the service. A token alone changes nothing, since scripts keep one there for curl.
func (e *Env) ChooseService(getenv func(string) string) {
	if e.URL = strings.TrimSpace(getenv(urlVariable)); e.URL == "" {
		e.Connect = client.DialLocal
		return
	}
	token := strings.TrimSpace(getenv(tokenVariable))
	e.Connect = func(ctx context.Context) (*client.Client, error) {
		if token == "" {
			return nil, fmt.Errorf("%s is set and %s is not; make a token on the service's machine with `firefly token create`, or unset %[1]s", urlVariable, tokenVariable)
		}
		if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, fmt.Errorf("%s holds more than a token; set it to the one word that `firefly token create` printed", tokenVariable)
		}
		c, err := client.Dial(ctx, e.URL, token)
		if api.HasCode(err, api.CodeUnavailable) || api.HasCode(err, api.CodeInvalidRequest) || api.HasCode(err, api.CodeProtocolMismatch) {
			err = fmt.Errorf("%s: %w", urlVariable, err)
		}
		return c, err
	}
}

// LocalOnly makes cmd refuse while the service is reached over HTTP, since it would act on this machine, or needs the owner in person.
func LocalOnly(env *Env, cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if env.URL != "" {
			return fmt.Errorf("`%s` works only on the service's own machine, and %s is set; run it there, with %[2]s unset", cmd.CommandPath(), urlVariable)
		}
		return run(cmd, args)
	}
	return cmd
}

// Dir returns a directory as the service needs it. Over HTTP the current directory counts for nothing:
// even if the service's machine has the same path, that is another checkout. Advice says how to name one.
func (e *Env) Dir(dir, advice string) (string, error) {
	switch {
	case dir == "~" || strings.HasPrefix(dir, "~/"):
		return dir, nil // no shell has expanded it, so it is the home on the node
	case e.URL != "" && !filepath.IsAbs(dir):
		return "", Usagef("%s is set, so the service cannot see the current directory; %s", urlVariable, advice)
	}
	return filepath.Abs(dir)
}
