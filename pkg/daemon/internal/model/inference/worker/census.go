package worker

import "sync"

// Census counts a profile's processes. Its zero value is ready, and it is safe for concurrent use.
type Census struct {
	mu      sync.Mutex
	living  map[*Process]struct{}
	started uint64
}

// Count is a census at one moment.
type Count struct {
	Processes int
	// Memory is their resident bytes when each was last measured.
	Memory int64
	// Started is the number of processes ever started.
	Started uint64
}

// Count returns the present figures.
func (c *Census) Count() Count {
	c.mu.Lock()
	defer c.mu.Unlock()
	count := Count{Processes: len(c.living), Started: c.started}
	for process := range c.living {
		count.Memory += process.memory.Load()
	}
	return count
}

func (c *Census) add(process *Process) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.living == nil {
		c.living = map[*Process]struct{}{}
	}
	c.living[process] = struct{}{}
	c.started++
}

func (c *Census) remove(process *Process) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.living, process)
}
