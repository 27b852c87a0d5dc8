package template

import (
	"embed"
	"math"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

//go:embed builtin/*.toml
var builtIn embed.FS

// BuiltIn returns the templates that come with Firefly, by name. They name no
// profile, so that they run on whichever CLI a user has.
func BuiltIn() (map[string]api.Template, error) {
	files, err := builtIn.ReadDir("builtin")
	if err != nil {
		return nil, err
	}
	templates := map[string]api.Template{}
	for _, file := range files {
		source, err := builtIn.ReadFile("builtin/" + file.Name())
		if err != nil {
			return nil, err
		}
		name := strings.TrimSuffix(file.Name(), ".toml")
		parsed, err := Parse(api.SaveTemplate{Name: name, Source: string(source)}, Rules{MaxSteps: math.MaxInt, MaxItems: math.MaxInt})
		if err != nil {
			return nil, err
		}
		parsed.BuiltIn = true
		templates[name] = parsed
	}
	return templates, nil
}
