// Package inherit gives an agent job the parts of the user's and the project's own setup that its profile names.
//
// A CLI never loads the original files, which may also say who is billed. It gets copies of the chosen parts, outside
// the workspace. The project's copies are made from what the owner trusted, and never from the checkout.
package inherit

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// Job is a request, with what the machine adds to it.
type Job struct {
	nodeproto.InheritRequest
	// Layout is that of the job's CLI, and Others those of the rest.
	Layout Layout
	Others []Layout
	Env    *userenv.Env
	// Path is where the CLI looks for a server's command.
	Path userenv.Path
	// Home is the CLI's own folder as the user has it, and PrivateHome the one that workers get instead, if any.
	Home, PrivateHome string
	// Store is the folder for the copies.
	Store string
}

// share is what the user or the project contributes.
type share struct {
	// owner is "user" or "project".
	owner    string
	settings settings
	// files has the skills, the commands and the rules, each in a folder of that name.
	files bundle
}

func newShare(owner string) share { return share{owner: owner, files: bundle{}} }

// Prepare answers the request.
func (j Job) Prepare() (got nodeproto.Inherited, err error) {
	user, local, err := j.readUser(&got)
	if err != nil {
		return got, err
	}
	project, err := j.readTrusted(&got)
	if err != nil {
		return got, err
	}
	for _, name := range slices.Concat(user.settings.Rejected, project.settings.Rejected, local.Rejected) {
		delete(project.settings.Servers, name)
	}
	// As in the CLIs, the user's settings for one project win over the project's.
	var all settings
	for _, next := range []settings{user.settings, project.settings, local} {
		all.add(next)
	}
	got.Servers, got.Faults = j.servers(all)
	if j.Workspace.Dir == "" {
		return got, nil
	}
	got.Warnings = append(got.Warnings, j.skipped()...)
	if all.DisableAllHooks != nil && *all.DisableAllHooks {
		user.settings.Hooks, project.settings.Hooks = nil, nil
	}
	got.Setup.Allow, got.Setup.Ask, got.Setup.Deny = all.Permissions.Allow, all.Permissions.Ask, all.Permissions.Deny
	if got.Setup.Hooks = len(user.settings.Hooks)+len(project.settings.Hooks) > 0; len(j.Parts) == 0 {
		return got, nil
	}
	return got, j.Layout.install(j, []share{user, project}, &got)
}

func (j Job) wants(parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(j.Parts, part) })
}

// uses reports whether the job inherits from a file of the project's. One in no source is a script, which a hook or a server names.
func (j Job) uses(path string) bool {
	if source, known := j.Layout.sourceOf(path); known {
		return j.wants(source.parts...)
	}
	return j.wants(hooks, mcp) && !slices.ContainsFunc(j.Others, func(other Layout) bool {
		_, known := other.sourceOf(path)
		return known
	})
}

// unreadable fails the job, which would otherwise run without a rule or a hook that it is meant to have.
func (j Job) unreadable(file, problem, then string) error {
	return api.Errorf(api.CodeInvalidConfig, "profiles.%s.inherit needs %s, which %s; fix the file%s, then resume the job", j.CLI.Profile, file, problem, then)
}

// readUser also returns the settings that the user keeps for this project alone.
func (j Job) readUser(got *nodeproto.Inherited) (user share, local settings, _ error) {
	if user = newShare("user"); len(j.Parts) == 0 {
		return user, local, nil
	}
	var hookFiles []hookFile
	for _, source := range j.Layout.user(j.Env.Home(), j.Home) {
		if !j.wants(source.parts...) {
			continue
		}
		if source.form == skillsFolder {
			j.addUserSkills(user, source.path, got)
			continue
		}
		r := newReader(os.DirFS("/"), maxUserBytes)
		r.read(source.at(strings.TrimPrefix(source.path, "/")))
		for _, file := range r.files {
			file.Path = "/" + file.Path
			switch {
			case file.Problem != "" && source.guards():
				return user, local, j.unreadable(file.Path, file.Problem, "")
			case file.Problem != "":
				got.Warnings = append(got.Warnings, file.Path+" is not inherited, as it "+file.Problem)
			case source.form == settingsFile:
				read := j.chosen(file)
				read.Permissions.anchor(userAnchor(j.Home))
				hookFiles = append(hookFiles, hookFile{file.Path, read.Hooks})
				read.Hooks = nil
				user.settings.add(read)
				local.add(read.Projects[j.Workspace.Checkout])
			default:
				j.addFile(user, source, file, got)
			}
		}
	}
	for _, file := range hookFiles {
		user.settings.add(settings{Hooks: file.enabled(user.settings.HookStates)})
	}
	return user, local, nil
}

func (j Job) readTrusted(got *nodeproto.Inherited) (project share, err error) {
	project = newShare("project")
	scripts := bundle{}
	for _, file := range j.Trusted {
		if !filepath.IsLocal(file.Path) {
			return project, api.Errorf(api.CodeInvalidRequest, "%q is no path in a checkout", file.Path)
		}
		source, known := j.Layout.sourceOf(file.Path)
		if file.Problem == "" && source.form != settingsFile {
			scripts[file.Path] = entry{Data: file.Data, Executable: file.Executable}
		}
		switch {
		case !j.uses(file.Path):
		case file.Problem != "" && source.guards():
			return project, j.unreadable(filepath.Join(j.Workspace.UserCheckout(), file.Path), file.Problem, ", run `"+j.TrustCommand+"`")
		case file.Problem != "":
			got.Warnings = append(got.Warnings, "the project's "+file.Path+" is not inherited, as it "+file.Problem)
		case source.form == settingsFile:
			project.settings.add(j.chosen(file))
		case known && source.form != scriptsFolder:
			j.addFile(project, source, file, got)
		}
	}
	project.settings.Permissions.anchor(projectAnchor(j.Workspace))
	if len(project.settings.Hooks)+len(project.settings.Servers) == 0 {
		return project, nil
	}
	copies, err := scripts.lay(j.Store)
	pinner{j.Workspace.UserCheckout(), func(script string) string { return filepath.Join(copies, script) }}.settings(project.settings)
	return project, err
}

// addFile adds a file from a folder of skills, commands or rules.
func (j Job) addFile(to share, from source, file nodeproto.AgentFile, got *nodeproto.Inherited) {
	name := strings.TrimPrefix(file.Path, from.path+"/")
	if isPrompt := from.form == commandsFolder || from.form == skillsFolder && strings.EqualFold(filepath.Base(name), skillFile); isPrompt {
		file.Data = j.filterPrompt(to, file.Data, got)
	}
	to.files[filepath.Join(string(from.form), name)] = entry{Data: file.Data, Executable: file.Executable}
}
