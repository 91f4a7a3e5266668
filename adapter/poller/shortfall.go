package poller

import (
	"cmp"
	"math"
	"slices"
	"time"

	"example.com/queue-metrics-adapter/adapter/config"
	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
)

// lateness is the read of a round that missed its interval by the largest factor.
type lateness struct {
	factor   float64
	interval time.Duration
}

func (l *lateness) note(gap, interval time.Duration) {
	if factor := gap.Seconds() / interval.Seconds(); factor > l.factor {
		*l = lateness{factor, interval}
	}
}

// shortfall says whether reads were late because the round spent its time waiting for the budget.
func (r *round) shortfall() *fault.Error {
	if r.latest.factor < 1.25 || r.waited < max(time.Since(r.began)/2, time.Second) {
		return nil
	}
	b := r.connection.budget
	return overBudget(providers.Budget{Host: b.host, PerSecond: float64(b.gates.Load().limit)}, r.latest)
}

func overBudget(b providers.Budget, late lateness) *fault.Error {
	every := time.Duration(late.factor * float64(late.interval)).Round(100 * time.Millisecond)
	return fault.New(fault.Throttled, "at its budget of %g requests a second, %s is read every %s where the interval is %s", b.PerSecond, b.Host, every, late.interval).
		WithFix("Raise maxRequestsPerSecond to %g, or lengthen the intervals. A metric fails only once its reading is older than its maxAge.", math.Ceil(b.PerSecond*late.factor))
}

// Forecast finds the budgets that can't meet their intervals even at best, without calling a
// broker. It counts the members of the patterns that have been read so far.
func (p *Poller) Forecast() []*fault.Error {
	type demand struct {
		budget    providers.Budget
		perSecond float64
		shortest  time.Duration
	}
	var demands []*demand
	for _, s := range p.current() {
		estimator, ok := s.config.Settings.(providers.Estimator)
		if !ok {
			continue
		}
		for interval, targets := range s.targetsByInterval() {
			budget, requests := estimator.Estimate(targets)
			budget.Host = cmp.Or(budget.Host, sourceTitle(s.config))
			i := slices.IndexFunc(demands, func(d *demand) bool { return d.budget.Host == budget.Host })
			if i < 0 {
				i, demands = len(demands), append(demands, &demand{budget: budget, shortest: interval})
			}
			d := demands[i]
			d.budget.PerSecond, d.shortest = min(d.budget.PerSecond, budget.PerSecond), min(d.shortest, interval)
			d.perSecond += float64(requests) / interval.Seconds()
		}
	}
	var shortfalls []*fault.Error
	for _, d := range demands {
		if factor := d.perSecond / (d.budget.PerSecond * headroom); factor > 1 {
			shortfalls = append(shortfalls, overBudget(d.budget, lateness{factor, d.shortest}))
		}
	}
	return shortfalls
}

func sourceTitle(source *config.Source) string {
	return `source "` + source.Name + `"`
}

func (s *source) targetsByInterval() map[time.Duration][]providers.Target {
	s.mu.Lock()
	defer s.mu.Unlock()
	targets := map[time.Duration][]providers.Target{}
	for target, t := range s.tasks {
		targets[t.interval] = append(targets[t.interval], target)
	}
	return targets
}
