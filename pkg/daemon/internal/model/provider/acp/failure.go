package acp

import (
	"cmp"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// The protocol's own errors.
const (
	authRequired   = -32000
	methodNotFound = -32601
)

func (d *Driver) signedOut() *api.Error {
	return api.Errorf(api.CodeCLINotSignedIn, "%s is not signed in; %s", d.task.Provider.Title(), d.dialect.SignIn)
}

func (d *Driver) fail(failure sdk.RequestError) {
	var code api.Code
	if failure.Code == authRequired {
		code = api.CodeCLINotSignedIn
	} else if d.dialect.Classify != nil {
		code, d.state.Outcome.RetryAfter = d.dialect.Classify(failure)
	}
	err := api.Errorf(cmp.Or(code, api.CodeProviderFailed), "%s: %s", d.task.Provider.Title(), describe(failure))
	if code == api.CodeCLINotSignedIn {
		err.Message = fmt.Sprintf("%s (%s)", d.signedOut().Message, describe(failure))
	}
	d.state.End(err)
}

func describe(failure sdk.RequestError) string {
	var data struct{ Details string }
	driver.Decode(failure.Data, &data)
	return driver.Summary(strings.TrimSuffix(failure.Message+": "+data.Details, ": "))
}
