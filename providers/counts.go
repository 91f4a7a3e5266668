package providers

// Slot is the place of one kind of count within Counts. Each broker numbers its own from 0.
type Slot uint8

const slots = 5

// Count is one of the numbers that a broker keeps for a queue, such as its dead letters.
type Count struct {
	// Name is its word under a metric's count key.
	Name string
	Slot Slot
}

// Counts is what one reply said of one queue. A count that was never set is absent, not 0.
type Counts struct {
	values  [slots]int64
	present uint8
}

// Set records a count. A negative number is no count, and leaves it absent.
func (c *Counts) Set(slot Slot, n int64) {
	if n >= 0 {
		c.values[slot] = n
		c.present |= 1 << slot
	}
}

// Get returns a count, and whether the reply had it.
func (c Counts) Get(slot Slot) (int64, bool) {
	return c.values[slot], c.present&(1<<slot) != 0
}

// Covers reports whether c has every count that other has.
func (c Counts) Covers(other Counts) bool {
	return other.present&^c.present == 0
}
