// Package e2e tests Firefly as its users meet it: the shipped programs and the
// real CLIs, with only the model scripted.
package e2e

import (
	"testing"

	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestMain(m *testing.M) { suite.Main(m) }
