// Package clients runs real SDKs against Firefly, on both real CLIs and a
// scripted model. It is a module of its own, so that Firefly requires no SDK.
//
// Each SDK is given a base URL and a key, and otherwise keeps its defaults.
package clients

import (
	"testing"

	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestMain(m *testing.M) { suite.Main(m) }

// nativeProfiles is each CLI in its default mode.
func nativeProfiles() []string { return []string{"codex", "claude"} }
