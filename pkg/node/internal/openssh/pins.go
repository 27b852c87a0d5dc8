package openssh

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

// adoptKnownKeys starts from what the user's own ssh trusts for the host. Only if
// that is nothing is the host taken at its word, and their config may forbid even that.
func (s *session) adoptKnownKeys(ctx context.Context) error {
	config, err := s.config(ctx)
	if err != nil {
		return err
	}
	host := config["hostname"]
	if alias := config["hostkeyalias"]; alias != "" {
		host = alias
	} else if port := config["port"]; port != "22" {
		host = "[" + host + "]:" + port
	}
	for _, file := range splitFiles(config["userknownhostsfile"] + " " + config["globalknownhostsfile"]) {
		keys, err := s.knownKeys(ctx, host, file)
		if err != nil {
			return err
		}
		s.HostKeys = append(s.HostKeys, keys...)
	}
	s.firstUse = !slices.ContainsFunc(s.HostKeys, func(key nodeproto.HostKey) bool { return key.Marker != "@revoked" })
	if s.firstUse && config["stricthostkeychecking"] == "true" {
		return api.Errorf(api.CodeNodeLoginFailed,
			"%s is not in your known_hosts, and your ssh config sets StrictHostKeyChecking; add its key there first", s.Destination)
	}
	return nil
}

// config returns the settings that ssh would use for the destination.
func (s *session) config(ctx context.Context) (map[string]string, error) {
	out, err := subprocess.Command{Argv: []string{s.ssh, "-G", "--", s.Destination}, Env: s.env.List(), Dir: "/"}.Output(ctx)
	if err != nil {
		return nil, s.explain(err)
	}
	config := map[string]string{}
	for line := range strings.Lines(string(out)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		config[key] = value
	}
	return config, nil
}

// splitFiles undoes ssh's joining of absolute paths, which may hold spaces themselves.
func splitFiles(list string) []string {
	var files []string
	for word := range strings.FieldsSeq(list) {
		if filepath.IsAbs(word) || word == "none" || len(files) == 0 {
			files = append(files, word)
		} else {
			files[len(files)-1] += " " + word
		}
	}
	return files
}

func (s *session) knownKeys(ctx context.Context, host, file string) ([]nodeproto.HostKey, error) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // ssh, too, passes over a file that is not there
	}
	keygen, found := s.path.Find("ssh-keygen")
	if !found {
		return nil, api.Errorf(api.CodeNodeNotReady, "ssh-keygen is not installed on this machine; install it, for example with `apt install openssh-client`")
	}
	out, err := subprocess.Command{Argv: []string{keygen, "-F", host, "-f", file}, Env: s.env.List(), Dir: "/"}.Output(ctx)
	if err != nil && !subprocess.ExitedWith(err, 1) {
		return nil, fmt.Errorf("look for %s in %s: %w", host, file, err)
	}
	return parseKnownHosts(string(out)), nil
}

func parseKnownHosts(text string) []nodeproto.HostKey {
	var keys []nodeproto.HostKey
	for line := range strings.Lines(text) {
		var marker string
		fields := strings.Fields(line)
		if len(fields) > 0 && fields[0][0] == '@' {
			marker, fields = fields[0], fields[1:]
		}
		if len(fields) < 3 || fields[0][0] == '#' {
			continue
		}
		if key, err := base64.StdEncoding.DecodeString(fields[2]); err == nil {
			keys = append(keys, nodeproto.HostKey{Marker: marker, Type: fields[1], Key: key})
		}
	}
	return keys
}

// writePins lists the keys for any host name, so that the pin follows the machine
// when its address changes.
func (s *session) writePins(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "known_hosts")
	if err != nil {
		return err
	}
	s.pinFile = file.Name()
	var lines strings.Builder
	for _, key := range s.HostKeys {
		fmt.Fprintln(&lines, strings.TrimSpace(key.Marker+" *"), key.Type, base64.StdEncoding.EncodeToString(key.Key))
	}
	_, err = file.WriteString(lines.String())
	return errors.Join(err, file.Close())
}

// pins returns the keys that ssh has checked the host against, or has just learned.
func (s *session) pins() ([]nodeproto.HostKey, error) {
	text, err := os.ReadFile(s.pinFile)
	keys := parseKnownHosts(string(text))
	if err == nil && len(keys) == 0 {
		err = api.Errorf(api.CodeNodeLoginFailed, "ssh reached %s without a host key, so there is none to pin", s.Destination)
	}
	return keys, err
}
