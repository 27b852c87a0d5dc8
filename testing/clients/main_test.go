// Package clients runs real SDKs against Firefly, on both real CLIs and a
// scripted model. It is a module of its own, so that Firefly requires no SDK.
//
// Each SDK is given a base URL and a key, and otherwise keeps its defaults.
package clients

import (
	"context"
	"testing"

	"github.com/firefly-bridge/firefly/testing/suite"
)

// preparations run while there is still a network.
var preparations []func(context.Context) error

func TestMain(m *testing.M) { suite.Main(m, preparations...) }

// nativeProfiles is each CLI in its default mode.
func nativeProfiles() []string { return []string{"codex", "claude"} }
