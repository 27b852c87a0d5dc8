package bus

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/client"
)

const rounds = 100

func medianMillis(measure func(round int) time.Duration) float64 {
	times := make([]time.Duration, rounds)
	for i := range times {
		times[i] = measure(i)
	}
	slices.Sort(times)
	return times[rounds/2].Seconds() * 1000
}

// latency is from starting one agent's send to the output of another's wait.
func latency(from, to agent, series string) float64 {
	return medianMillis(func(round int) time.Duration {
		wait := to.command("", "wait")
		output := bufio.NewReader(must(wait.StdoutPipe())(to))
		send := from.command(`{"text":"ping"}`, "send", "--recipient", to.id, "--idempotency-key", fmt.Sprint(series, round))
		must(0, wait.Start())(to)
		time.Sleep(50 * time.Millisecond)

		start := time.Now()
		must(0, send.Start())(from)
		line := must(output.ReadBytes('\n'))(to)
		took := time.Since(start)

		var got answer
		must(0, json.Unmarshal(line, &got))(to)
		must(0, send.Wait())(from)
		must(0, wait.Wait())(to)
		to.call("read", got.Data[0].DeliveryID)
		return took
	})
}

// BenchmarkLatency runs a fixed number of rounds, whatever -benchtime says.
func BenchmarkLatency(b *testing.B) {
	c := newCrew(b, "")
	c.AddNode(b, "alpha")
	c.AddNode(b, "beta")
	stuck := c.AddNode(b, "stuck")
	one, two, alpha, beta := c.launch("one", "local"), c.launch("two", "local"), c.launch("alpha", "alpha"), c.launch("beta", "beta")
	c.launch("stuck", "stuck")
	look := func(agent string) float64 {
		return medianMillis(func(int) time.Duration {
			start := time.Now()
			must(client.Collect(c.Client.BusOutbox(b.Context(), "run", agent)))(b)
			return time.Since(start)
		})
	}
	local, trip := latency(one, two, "local"), max(look("alpha")-look("one"), 0)
	across := latency(alpha, beta, "across")
	stuck.Hang(b)
	alpha.send("k", "stuck", "never answered")
	hung := latency(alpha, beta, "hung")

	for unit, value := range map[string]float64{"local-ms": local, "across-ms": across, "across-while-hung-ms": hung, "round-trip-ms": trip, "ns/op": 0} {
		b.ReportMetric(value, unit)
	}
	if bound := 1.5*local + 2*trip; local > 25 || max(across, hung) > bound {
		b.Errorf("p50 is %.1f ms on one machine (target 25), and across nodes %.1f and %.1f ms (target %.1f)", local, across, hung, bound)
	}
}

// BenchmarkIdleAgents measures all of the suite's processes, tmux included.
func BenchmarkIdleAgents(b *testing.B) {
	c := newCrew(b, "active_terminals = 64\nnode_terminals = 64")
	for i := range 64 {
		c.launch(fmt.Sprint("idle", i), "local")
	}
	spent := func() (total time.Duration) {
		for _, p := range c.Processes() {
			tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID))
			for _, task := range tasks {
				stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/schedstat", p.PID, task.Name()))
				running, _, _ := strings.Cut(string(stat), " ")
				nanos, _ := strconv.ParseInt(running, 10, 64)
				total += time.Duration(nanos)
			}
		}
		return total
	}
	const window = 15 * time.Second
	time.Sleep(3 * time.Second)
	before := spent()
	time.Sleep(window)
	percent := 100 * (spent() - before).Seconds() / window.Seconds()
	b.ReportMetric(percent, "%-of-a-core")
	b.ReportMetric(0, "ns/op")
	if before == 0 || percent >= 1 {
		b.Errorf("64 idle agents take %.2f%% of a core (target 1), after %v to start", percent, before)
	}
}
