package inherit

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	// shellToken matches a word with its quotes, or a sign that begins another command.
	shellToken = regexp.MustCompile(`(?s)(?:\$\([^)]*\)|"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|()<>"'\\])+|[;&|(\n]|[<>]+&?`)
	// projectTop matches the ways in which a command names the top of its project.
	projectTop  = regexp.MustCompile(`^(?:\$(?:CLAUDE_PROJECT_DIR|PWD)|\$\{(?:CLAUDE_PROJECT_DIR|PWD)(?::-[^}]*)?\}|\$\((?:git rev-parse --show-toplevel[^)]*|pwd)\)|\.)/`)
	interpreter = regexp.MustCompile(`^(?:(?:ba|z|da|fi)?sh|python[\d.]*|node|ruby|perl|php|bun|deno|tsx|ts-node|uv|source|\.)$`)
	// leadIn matches the words that may stand before a command's program.
	leadIn     = regexp.MustCompile(`^(?:[;&|(\n!{]|if|then|else|elif|do|exec|env|nice|nohup|timeout|\d+s?|\w+=.*)$`)
	scriptName = regexp.MustCompile(`\.(?:(?:ba|z|fi)?sh|py|[cm]?[jt]s|rb|pl|php)$`)
	shellFlag  = regexp.MustCompile(`^-[a-z]*c$`)
	// installed matches what a package manager has put there, which does not run from a copy.
	installed = regexp.MustCompile(`(?:^|/)(?:node_modules|\.?venv)/`)
)

// pinner finds the project's scripts that its hooks and servers run. Those run outside any sandbox,
// so they must be the trusted copies, and not the files that an agent can edit.
type pinner struct {
	checkout string
	// copyOf returns the path to run in a script's place, or nothing to leave it.
	copyOf func(script string) string
}

// settings rewrites the commands in place.
func (p pinner) settings(s settings) {
	for _, groups := range s.Hooks {
		for _, group := range groups {
			for _, hook := range handlers(group) {
				if hook["args"] != nil {
					p.program(hook)
				} else {
					p.shellField(hook, "command")
				}
			}
		}
	}
	for _, server := range s.Servers {
		p.program(server)
		p.shellField(server, "headersHelper")
	}
}

func (p pinner) shellField(action object, key string) {
	if command, ok := action[key].(string); ok {
		action[key] = p.shell(command)
	}
}

// program rewrites a command that has its arguments in a list.
func (p pinner) program(action object) {
	command, ok := action["command"].(string)
	if !ok {
		return
	}
	line := commandLine{pinner: p, dir: text(action["cwd"])}
	action["command"] = line.next(command)
	args, _ := action["args"].([]any)
	for i, arg := range args {
		args[i] = line.next(text(arg))
	}
}

func (p pinner) shell(command string) string {
	line := commandLine{pinner: p}
	return shellToken.ReplaceAllStringFunc(command, func(token string) string {
		word := unquote(token)
		if pinned := line.next(word); pinned != word {
			return "'" + strings.ReplaceAll(pinned, "'", `'\''`) + "'"
		}
		return token
	})
}

var quoted = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|'[^']*'|\\.`)

func unquote(token string) string {
	return quoted.ReplaceAllStringFunc(token, func(part string) string {
		switch part[0] {
		case '"':
			return strings.NewReplacer(`\"`, `"`, `\$`, `$`, `\\`, `\`).Replace(part[1 : len(part)-1])
		case '\'':
			return part[1 : len(part)-1]
		default:
			return part[1:]
		}
	})
}

// commandLine follows a command word by word, to tell a script that it runs from a file that it works on.
type commandLine struct {
	pinner
	// dir is where the command runs, if that is not the top.
	dir string
	// begun is set once the program is known, and interpreter while that still awaits its script.
	begun                 bool
	interpreter, previous string
}

// next returns what takes a word's place.
func (c *commandLine) next(word string) string {
	previous := c.previous
	c.previous = word
	script, named := c.inProject(word)
	isScript := false
	switch {
	case len(word) == 1 && strings.ContainsAny(word, ";&|(\n"):
		c.begun, c.interpreter = false, ""
	case strings.HasSuffix(c.interpreter, "sh") && shellFlag.MatchString(previous):
		c.interpreter = ""
		return c.shell(word)
	case previous == "cd":
		if c.dir, _ = c.inProject(word + "/."); c.dir == "" {
			c.dir = "/" // outside the project
		}
	case strings.HasPrefix(previous, ">"), !c.begun && leadIn.MatchString(word):
	case interpreter.MatchString(path.Base(word)) && (word != "." || !c.begun):
		c.begun, c.interpreter = true, path.Base(word)
	case !c.begun:
		c.begun, isScript = true, strings.Contains(word, "/")
	case word == "-m":
		c.interpreter = ""
	case c.interpreter != "" && (scriptName.MatchString(word) || !strings.HasPrefix(previous, "--") && (named || strings.Contains(word, "/"))):
		c.interpreter, isScript = "", true
	default:
		isScript = strings.HasPrefix(script, ".claude/hooks/") || strings.HasPrefix(script, ".codex/hooks/")
	}
	if isScript && script != "" {
		if copied := c.copyOf(script); copied != "" {
			return copied
		}
	}
	return word
}

// inProject returns a word as a path from the top of the project, if it can be one, and whether the word names that top.
func (c *commandLine) inProject(word string) (script string, named bool) {
	script = projectTop.ReplaceAllString(strings.TrimPrefix(word, c.checkout+"/"), "")
	if named = script != word; !filepath.IsAbs(script) && (!named || strings.HasPrefix(word, "./")) {
		script = strings.TrimPrefix(filepath.Join(c.dir, script), c.checkout+"/")
	}
	if !filepath.IsLocal(script) || strings.ContainsAny(script, "$`*?:\n") || strings.ContainsAny(script[:1], "~-@") || installed.MatchString(script) {
		return "", false
	}
	return filepath.Clean(script), named
}
