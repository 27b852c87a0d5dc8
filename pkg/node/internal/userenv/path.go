package userenv

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"
)

// Path is a list of folders to search for programs.
type Path []string

// Path returns the folders of the user's PATH, then those that installers use.
// All exist now, so a folder that was made or renamed since the last call is noticed.
func (e *Env) Path() Path {
	var path Path
	for _, dir := range slices.Concat(e.path, e.usualFolders(), systemFolders()) {
		// A relative entry would search a workspace, where an agent writes.
		if !filepath.IsAbs(dir) {
			continue
		}
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			path = path.With(filepath.Clean(dir))
		}
	}
	return path
}

// With returns the path with dir at its end, unless it is there already.
func (p Path) With(dir string) Path {
	if slices.Contains(p, dir) {
		return p
	}
	return append(slices.Clip(p), dir)
}

// Find returns the first program with the name.
func (p Path) Find(name string) (string, bool) {
	for _, dir := range p {
		if file := filepath.Join(dir, name); IsProgram(file) {
			return file, true
		}
	}
	return "", false
}

// IsProgram reports whether the user can execute the file.
func IsProgram(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && unix.Access(file, unix.X_OK) == nil
}

func systemFolders() []string {
	return []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
}

func (e *Env) usualFolders() []string {
	home := func(rel string) string { return filepath.Join(e.Home(), rel) }
	data := e.Folder("XDG_DATA_HOME", ".local/share")
	config := e.Folder("XDG_CONFIG_HOME", ".config")
	return slices.Concat(
		[]string{
			home(".local/bin"), home("bin"), home(".claude/local"),
			filepath.Join(e.npmPrefix(), "bin"), home(".npm-global/bin"), home(".npm-packages/bin"),
			filepath.Join(e.Folder("BUN_INSTALL", ".bun"), "bin"),
			filepath.Join(e.Folder("VOLTA_HOME", ".volta"), "bin"),
			cmp.Or(e.Get("PNPM_HOME"), filepath.Join(data, "pnpm")), home(".yarn/bin"),
		},
		newestFirst(filepath.Join(e.Folder("NVM_DIR", ".nvm"), "versions/node"), "bin"),
		newestFirst(filepath.Join(config, "nvm/versions/node"), "bin"),
		newestFirst(filepath.Join(cmp.Or(e.Get("FNM_DIR"), filepath.Join(data, "fnm")), "node-versions"), "installation/bin"),
		[]string{
			filepath.Join(data, "mise/shims"), filepath.Join(e.Folder("ASDF_DATA_DIR", ".asdf"), "shims"),
			home(".nodenv/shims"), home("n/bin"), home(".nix-profile/bin"), home(".cargo/bin"), home("go/bin"),
			"/home/linuxbrew/.linuxbrew/bin", "/snap/bin",
		},
	)
}

// npmPrefix is where the user has told npm to put global packages, if anywhere.
func (e *Env) npmPrefix() string {
	if prefix := cmp.Or(e.Get("NPM_CONFIG_PREFIX"), e.Get("npm_config_prefix")); prefix != "" {
		return prefix
	}
	npmrc, _ := os.ReadFile(filepath.Join(e.Home(), ".npmrc")) // most users have none
	prefix := ""
	for line := range strings.Lines(string(npmrc)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "prefix" {
			prefix = os.Expand(strings.Trim(strings.TrimSpace(value), `"'`), e.Get)
		}
	}
	if rest, underHome := strings.CutPrefix(prefix, "~/"); underHome {
		return filepath.Join(e.Home(), rest)
	}
	return prefix
}

// newestFirst lists parent/VERSION/bin for each installed version.
func newestFirst(parent, bin string) []string {
	versions, _ := os.ReadDir(parent) // absent unless that version manager is in use
	slices.SortFunc(versions, func(a, b os.DirEntry) int { return slices.Compare(numbers(b.Name()), numbers(a.Name())) })
	dirs := make([]string, len(versions))
	for i, version := range versions {
		dirs[i] = filepath.Join(parent, version.Name(), bin)
	}
	return dirs
}

func numbers(version string) []int {
	var parts []int
	for digits := range strings.FieldsFuncSeq(version, func(r rune) bool { return !unicode.IsDigit(r) }) {
		n, _ := strconv.Atoi(digits)
		parts = append(parts, n)
	}
	return parts
}
