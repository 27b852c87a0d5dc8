// Package e2e tests Firefly as its users meet it: the shipped programs and the
// real CLIs, with only the model scripted.
package e2e

import (
	"context"
	"testing"

	"github.com/firefly-bridge/firefly/testing/suite"
)

// installs are what the system tests need while there is still a network.
var installs []func(context.Context) error

func TestMain(m *testing.M) { suite.Main(m, installs...) }
