package landing

// outcome is what is known of the files with some layers of a stack on the tip.
type outcome int

const (
	unchecked outcome = iota
	passed
	failed
)

// action is what to do next with the lowest layers of a stack.
type action int

const (
	check action = iota
	land
	// blame has the lowest layer fail on a tip that passes.
	blame
	// giveUp has the tip fail by itself.
	giveUp
)

// next decides what to do, and with how many layers. Known[n] is the outcome with n layers, so known[0] is the tip's own.
//
// All the layers are checked together first. After a failure the lower half of the failing layers is checked,
// and lands at once if it passes. So one bad layer among n costs about log₂ n more runs.
func next(known []outcome) (_ action, layers int) {
	all, lowestFailed := len(known)-1, 0
	for n := all; n > 0; n-- {
		switch known[n] {
		case passed:
			return land, n
		case failed:
			lowestFailed = n
		case unchecked:
		}
	}
	switch {
	case lowestFailed == 0:
		return check, all
	case known[0] == failed:
		return giveUp, all
	case lowestFailed > 1:
		return check, lowestFailed / 2
	case known[0] == unchecked:
		return check, 0
	default:
		return blame, 1
	}
}
