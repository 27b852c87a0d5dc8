package config

import (
	"errors"
	"io/fs"
	"os"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

// Load reads the file at path; a missing one gives [Default]. Profiles holds
// only the file's tables: "codex" and "claude" exist without one, as
// [DefaultProfile]. Every error has the code [api.CodeInvalidConfig].
func Load(path string) (Config, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Default(), nil
	}
	if err != nil {
		return Config{}, api.Errorf(api.CodeInvalidConfig, "cannot read the config file: %v", err)
	}
	cfg, err := parse(path, data)
	if err != nil {
		return Config{}, api.Errorf(api.CodeInvalidConfig, "%v", err)
	}
	return cfg, nil
}

func parse(path string, data []byte) (Config, error) {
	text, err := document.Text(path, data)
	if err != nil {
		return Config{}, err
	}
	doc, err := document.ParseTOML(path, text)
	if err != nil {
		return Config{}, err
	}
	// A profile's defaults depend on its provider, so a first pass finds that.
	cfg := Default()
	if err := doc.Decode(&cfg, "toml"); err != nil {
		return Config{}, err
	}
	for name, profile := range cfg.Profiles {
		provider := Provider(keyword(string(profile.Provider)))
		if provider == "" && IsProvider(name) {
			provider = Provider(name)
		}
		cfg.Profiles[name] = DefaultProfile(provider)
	}
	if err := doc.Decode(&cfg, "toml"); err != nil {
		return Config{}, err
	}
	c := checker{doc: doc}
	c.config(&cfg)
	return cfg, c.err
}
