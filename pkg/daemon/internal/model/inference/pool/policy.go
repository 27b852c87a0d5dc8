package pool

// The functions here decide, under the pool's lock, which worker does what.

// choose returns the best idle worker for a turn, or nil if it should wait.
func (p *Pool) choose(want demand) *slot {
	holder := p.newest(func(s *slot) bool {
		return s.state == held && s.hold.conversation == want.conversation && s.worker.Accepts(want.next)
	})
	if holder != nil {
		return holder
	}
	if prepared := p.newest(func(s *slot) bool { return s.state == clean && s.settings == want.settings }); prepared != nil {
		return prepared
	}
	// Where settings fix a worker for good, a reset is far cheaper than using up a fresh one.
	if p.count(func(s *slot) bool { return s.state == resetting && s.fixed && s.settings == want.settings }) > 0 {
		return nil
	}
	return p.newest(func(s *slot) bool { return s.state == clean && !s.fixed })
}

// balance starts whatever brings the pool nearer to a clean worker for each
// waiting request, and one to spare. It is called after every change.
func (p *Pool) balance() {
	stopping := p.life.Err() != nil
	if stopping || p.draining && p.waiting == 0 {
		for _, s := range p.slots {
			if isIdle(s) {
				p.retire(s)
			}
		}
		return
	}
	// A start takes far longer than a reset, so a waiting request does not count on one.
	for range p.waiting - p.count(isNearlyClean) {
		p.yield()
	}
	for range p.waiting - p.count(isSupply) {
		p.grow()
	}
	if p.wantSpare && !p.draining && p.count(isSupply) == p.waiting {
		p.makeSpare()
	}
}

func isNearlyClean(s *slot) bool { return (s.state == clean || s.state == resetting) && !s.fixed }
func isSupply(s *slot) bool      { return s.state == starting || isNearlyClean(s) }
func isHeld(s *slot) bool        { return s.state == held }
func isOneOff(s *slot) bool      { return s.state == held && !s.hold.ongoing }

// yield resets the held worker that is least likely to be continued, if there is one.
func (p *Pool) yield() {
	s := p.oldest(isOneOff)
	if s == nil {
		s = p.oldest(isHeld)
	}
	if s != nil {
		p.reset(s)
	}
}

// grow starts a worker if it can. In a full pool it makes room, by ending one that is fixed on its settings.
func (p *Pool) grow() {
	if p.failure != nil {
		return
	}
	if len(p.slots) < p.opts.Size {
		p.start()
		return
	}
	if p.count(func(s *slot) bool { return s.state == closing }) == 0 {
		if s := p.oldest(func(s *slot) bool { return s.state == clean && s.fixed }); s != nil {
			p.retire(s)
		}
	}
}

// makeSpare never takes an ongoing conversation's worker. Of the others, which
// seldom get a second turn, it keeps the latest while there is room. So a few
// single requests alternate between two workers.
func (p *Pool) makeSpare() {
	oneOffs := p.count(isOneOff)
	running := p.count(func(s *slot) bool { return s.state == busy })
	switch {
	case oneOffs > 1, oneOffs == 1 && len(p.slots) == p.opts.Size:
		p.yield()
	case oneOffs == 1 && running > 0:
		// The running turn's end will free that one.
	case p.waiting == 0:
		p.grow()
	}
}

func (p *Pool) count(match func(*slot) bool) int {
	n := 0
	for _, s := range p.slots {
		if match(s) {
			n++
		}
	}
	return n
}

// newest is how workers are chosen for use, so that the ones a burst left over expire.
func (p *Pool) newest(match func(*slot) bool) *slot {
	var found *slot
	for _, s := range p.slots {
		if match(s) && (found == nil || s.since.After(found.since)) {
			found = s
		}
	}
	return found
}

func (p *Pool) oldest(match func(*slot) bool) *slot {
	var found *slot
	for _, s := range p.slots {
		if match(s) && (found == nil || s.since.Before(found.since)) {
			found = s
		}
	}
	return found
}
