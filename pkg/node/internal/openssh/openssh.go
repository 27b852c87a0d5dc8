// Package openssh reaches other machines through the user's own ssh and ssh config.
//
// ssh never prompts, accepts only the pinned host keys, and forwards nothing: a node
// gets no way back. What it runs there is a constant, and no text is added to it.
package openssh

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// Client runs ssh. It is safe for concurrent use.
type Client struct {
	source  *userenv.Source
	scratch string
}

// New returns a client that keeps short-lived files in scratch.
func New(source *userenv.Source, scratch string) *Client {
	return &Client{source: source, scratch: scratch}
}

// session is the preparation for one run of ssh.
type session struct {
	nodeproto.Remote
	path userenv.Path
	env  userenv.Vars
	ssh  string
	// pinFile is the only known_hosts file that ssh is given.
	pinFile string
	// firstUse lets ssh add the key that the host presents to an empty pinFile.
	firstUse bool
}

func (c *Client) newSession(ctx context.Context, remote nodeproto.Remote) (*session, error) {
	if d := remote.Destination; d == "" || d[0] == '-' || strings.ContainsFunc(d, notInDestination) {
		return nil, api.Errorf(api.CodeInvalidRequest,
			"%q is no SSH destination; give a host from your ssh config, user@host or ssh://user@host:port, and put options in ~/.ssh/config", d).WithParam("ssh")
	}
	env := c.source.Env(ctx)
	s := &session{Remote: remote, path: env.Path()}
	var found bool
	if s.ssh, found = s.path.Find("ssh"); !found {
		return nil, api.Errorf(api.CodeNodeNotReady, "ssh is not installed on this machine; install it, for example with `apt install openssh-client`")
	}
	s.env = env.ForChild(s.path, "SSH_AUTH_SOCK", "KRB5CCNAME")
	s.env["SSH_ASKPASS_REQUIRE"] = "never" // for a jump host's ssh, which is not given BatchMode
	if _, err := os.Stat(remote.AuthSock); err == nil {
		s.env["SSH_AUTH_SOCK"] = remote.AuthSock
	}
	if len(s.HostKeys) == 0 {
		if err := s.adoptKnownKeys(ctx); err != nil {
			return nil, err
		}
	}
	return s, s.writePins(c.scratch)
}

// notInDestination keeps out what a ProxyCommand's shell could take for syntax,
// since older versions of ssh substitute the host and user unchecked.
func notInDestination(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@.:/-_[]%+", r)
}

func (s *session) close() { _ = os.Remove(s.pinFile) }

// command runs a script on the host. Whatever the login shell, a single-quoted word is literal.
func (s *session) command(script string) subprocess.Command {
	checking := "yes"
	if s.firstUse {
		checking = "accept-new"
	}
	argv := []string{s.ssh, "-T"}
	for _, option := range []string{
		"BatchMode=yes", "LogLevel=ERROR", "ConnectTimeout=10", "ServerAliveInterval=10", "ServerAliveCountMax=3",
		"StrictHostKeyChecking=" + checking, "UserKnownHostsFile=" + strconv.Quote(strings.ReplaceAll(s.pinFile, "%", "%%")),
		"GlobalKnownHostsFile=/dev/null", "KnownHostsCommand=none", "VerifyHostKeyDNS=no", "UpdateHostKeys=no",
		"CheckHostIP=no", "NoHostAuthenticationForLocalhost=no",
		// A shared connection was checked against other keys, and ends when its owner's does.
		"ControlMaster=no", "ControlPath=none",
		"ForwardAgent=no", "ForwardX11=no", "ClearAllForwardings=yes", "GSSAPIDelegateCredentials=no",
		"PermitLocalCommand=no", "RemoteCommand=none",
	} {
		argv = append(argv, "-o", option)
	}
	return subprocess.Command{Argv: append(argv, "--", s.Destination, "sh -c '"+script+"'"), Env: s.env.List(), Dir: "/"}
}

// Exit statuses: ssh's own failure, and a shell's for a program that it did not find.
const (
	sshFailed     = 255
	notFoundThere = 127
)

// explain turns a failure of ssh into its cause and fix. ssh has one exit status for
// all of its own failures, so only its words tell them apart.
func (s *session) explain(err error) error {
	exit, exited := errors.AsType[*subprocess.ExitError](err)
	if !exited {
		return api.Errorf(api.CodeNodeUnreachable, "cannot reach %s: %v; check that `ssh %[1]s` works", s.Destination, err)
	}
	says := func(phrases ...string) bool {
		return exit.Code == sshFailed && slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(exit.Stderr, p) })
	}
	switch {
	case says("REMOTE HOST IDENTIFICATION HAS CHANGED", "REVOKED HOST KEY") || says("Host key verification failed") && !s.firstUse:
		return api.Errorf(api.CodeHostKeyChanged,
			"the host key of %s is not the one that was pinned or known, so someone may be posing as it. If it really has a new key, "+
				"make `ssh %[1]s` accept that; for an enrolled node, then run `firefly node reconnect --repin %s`", s.Destination, s.Name)
	case says("Permission denied", "Too many authentication failures"):
		return api.Errorf(api.CodeNodeLoginFailed,
			"%s refused the login (%s). Firefly cannot ask for a passphrase or a password: unlock your key with `ssh-add`, "+
				"check that `ssh %[1]s` asks nothing, then run `firefly node add` or `firefly node reconnect %[3]s` in that terminal",
			s.Destination, lastLine(exit), s.Name)
	case exit.Code == sshFailed || exit.Code < 0:
		return api.Errorf(api.CodeNodeUnreachable, "cannot reach %s (%s); check that `ssh %[1]s` works", s.Destination, lastLine(exit))
	case exit.Code == notFoundThere:
		return api.Errorf(api.CodeNodeNotReady,
			"%s lacks a program (%s); install Firefly there, for example with `sudo apt install ./firefly_*.deb`", s.Destination, lastLine(exit))
	default:
		return api.Errorf(api.CodeNodeNotReady, "firefly-node failed on %s (%s); install this version of Firefly there", s.Destination, lastLine(exit))
	}
}

func lastLine(exit *subprocess.ExitError) string {
	text := exit.Error()
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}
