package transport

import (
	"errors"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// IsOutdated reports whether a call failed because the service is of an older release,
// which lacks the method. The service then did nothing. A caller that can do without
// the method checks for this; any other returns the error, which names the fix.
func IsOutdated(err error) bool {
	_, outdated := errors.AsType[outdatedError](err)
	return outdated
}

type outdatedError struct{ explanation error }

func (e outdatedError) Error() string { return e.explanation.Error() }
func (e outdatedError) Unwrap() error { return e.explanation }

// lacks is the refusal of a method that the service does not have.
func (c *Client) lacks(path string) error {
	if c.node == "" {
		return outdatedError{api.Errorf(api.CodeProtocolMismatch,
			"the running %s is of an older release, which lacks %s; run `firefly stop`, then start Firefly again", c.service, path)}
	}
	return outdatedError{api.Errorf(api.CodeProtocolMismatch,
		"the node %[1]s runs an older release of Firefly, whose %[2]s lacks %[3]s; once its work has ended, run `firefly node upgrade %[1]s`",
		c.node, c.service, path)}
}
