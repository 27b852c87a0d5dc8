// Package clifiles finds the files that the user's CLIs keep for themselves.
package clifiles

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// Home is the CLI's own folder, which holds its sign-in. It is empty if nothing is known of the CLI.
func Home(env *userenv.Env, provider config.Provider) string {
	cli := provider.Describe()
	if cli.HomeVariable == "" {
		return ""
	}
	return filepath.Join(env.Folder(cli.HomeVariable, cli.Home), cli.Subfolder)
}

// SettingsFolder holds the [config.Description.SettingsFiles]. It is empty if there are none.
func SettingsFolder(env *userenv.Env, provider config.Provider) string {
	cli := provider.Describe()
	if cli.SettingsVariable == "" {
		return ""
	}
	return filepath.Join(env.Folder(cli.SettingsVariable, cli.SettingsHome), cli.Subfolder)
}

// ReadSettings decodes each of those files in turn into one value. They are JSON with comments.
func ReadSettings(env *userenv.Env, provider config.Provider, into any) error {
	for _, name := range provider.Describe().SettingsFiles {
		if err := ReadOptional(filepath.Join(SettingsFolder(env, provider), name), func(text []byte) error {
			plain, err := hujson.Standardize(append(text, '\n'))
			return errors.Join(err, json.Unmarshal(plain, into))
		}); err != nil {
			return api.Errorf(api.CodeInvalidConfig, "%s's settings cannot be read: %v; fix the file", provider.Title(), err)
		}
	}
	return nil
}

// ReadOptional has parse read a file, unless the file is missing or blank.
func ReadOptional(path string, parse func(text []byte) error) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	text, err := document.Text(path, data)
	// A parser's own error may quote a line, and so a secret.
	if err == nil && strings.TrimSpace(text) != "" && parse([]byte(text)) != nil {
		return fmt.Errorf("%s is not well formed", path)
	}
	return err
}
