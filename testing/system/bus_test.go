//go:build system

package system

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/suite"
)

//go:embed testdata/chatter.sh
var chatter []byte

func TestEveryMessageArrivesOnceAndInOrderUnderFaults(t *testing.T) {
	inGuest(t, func(g *guest) {
		// Three agents with two peers each make 1,020 messages, and 102 replies.
		const each, total, faults = 170, 6 * (170 + 17), 15
		g.start()
		hosts := []*host{g.addNode("alpha", keyInFile), g.addNode("beta", keyInAgent)}
		homes := map[string]string{"local": home, "alpha": hosts[0].home, "beta": hosts[1].home}
		names := []string{"local", "alpha", "beta"}
		peers := func(name string) []string {
			return slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })
		}
		g.dev("firefly bus run create run")
		for _, name := range names {
			assert.NoError(t, os.WriteFile(homes[name]+"/chatter.sh", chatter, 0o644))
			g.dev(fmt.Sprintf(`firefly agent profile add --node %[1]s --name %[1]s --adapter generic --workspace %[2]s --argv-json '["/bin/bash", "chatter.sh", "%[1]s", "%[3]d", "%[4]s"]'
				firefly agent launch %[1]s --run run --yes`, name, homes[name], each, strings.Join(peers(name), `", "`)))
		}
		logOf := func(name string) string {
			log, _ := os.ReadFile(homes[name] + "/read.log")
			return strings.TrimPrefix(string(log), "go\n")
		}
		awaitRead := func(count int) {
			for read := 0; read < count; {
				last := read
				suite.Eventually(t, fmt.Sprint("more than ", last, " messages to be read"), func() bool {
					read = strings.Count(logOf("local")+logOf("alpha")+logOf("beta"), "\n")
					return read > last
				})
			}
		}

		g.dev("firefly bus send --run run --recipient local,alpha,beta go")
		random := rand.New(rand.NewPCG(1, 1))
		const kill = "systemctl --user kill --kill-whom=main --signal=KILL "
		for i := range faults {
			awaitRead((i*total + random.IntN(total)) / (faults + 1))
			switch h := hosts[random.IntN(len(hosts))]; i % 4 {
			case 0:
				h.cut()
				time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
				h.mend()
			case 1:
				g.dev("firefly status; " + kill + "firefly")
			case 2:
				h.run(kill + "firefly-node")
			case 3:
				g.dev(kill + "firefly-node")
			}
		}
		awaitRead(total)

		suite.Eventually(t, "every receipt to say read", func() bool {
			return g.dev(`firefly bus messages --run run --json | jq -c '[.data[].deliveries[].state] | [length, unique]'`) == fmt.Sprintf(`[%d,["read"]]`, total+len(names))
		})
		for _, name := range names {
			expectInOrder(t, name, logOf(name), peers(name), each)
		}
		g.dev("firefly audit verify")
	})
}

// expectInOrder checks that an agent has logged each peer's messages, and its reply to every tenth of the agent's own.
func expectInOrder(t *testing.T, name, log string, peers []string, each int) {
	t.Helper()
	got := map[string][]string{}
	for line := range strings.Lines(log) {
		sender, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		got[sender] = append(got[sender], number)
	}
	for _, peer := range peers {
		for sender, step := range map[string]int{peer: 1, "re-" + peer: 10} {
			var want []string
			for n := step; n <= each; n += step {
				want = append(want, fmt.Sprint(n))
			}
			if !slices.Equal(got[sender], want) {
				t.Errorf("%s read from %s: %v", name, sender, got[sender])
			}
		}
	}
}
