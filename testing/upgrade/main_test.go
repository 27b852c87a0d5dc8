//go:build !system

package upgrade

import (
	"testing"

	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestMain(m *testing.M) { suite.Main(m) }
