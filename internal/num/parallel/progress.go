package parallel

import "sync/atomic"

// flopsPerReport spaces reports about 0.1 to 2 ms apart.
const flopsPerReport = 1 << 22

// meter turns the work done into a fraction that only rises.
type meter struct {
	report   func(fraction float64) error
	err      error
	done     atomic.Int64
	reported int64   // done, at the last report
	fraction float64 // last reported
	start    float64 // fraction, when expected was set
	expected float64
	share    float64 // of what was left at start, that the expected work stands for
}

// Expect announces how much work remains, as far as is known.
func (t *Team) Expect(flops float64) { t.ExpectShare(1, flops) }

// ExpectShare announces work that stands for a share of what remains.
func (t *Team) ExpectShare(share, flops float64) {
	m := &t.meter
	m.start, m.share, m.expected, m.reported = m.fraction, share, flops, 0
	m.done.Store(0)
}

// Tick counts work done outside [Team.Run], and reports whether to go on.
func (t *Team) Tick(flops float64) bool { return t.tick(flops, true) }

func (t *Team) tick(flops float64, lead bool) bool {
	m := &t.meter
	if m.report == nil {
		return !t.stopped.Load()
	}
	if done := m.done.Add(int64(flops)); lead && done-m.reported >= flopsPerReport {
		m.reported = done
		// The last tenth is kept for work beyond what was expected.
		share := 0.9 * float64(done) / m.expected
		if share > 0.9 {
			share = 1 - 0.09/share
		}
		t.Report(m.start + (1-m.start)*m.share*min(share, 0.999))
	}
	return !t.stopped.Load()
}

// Report passes on a fraction, and returns [Team.Err].
func (t *Team) Report(fraction float64) error {
	m := &t.meter
	if m.report != nil && m.err == nil {
		m.fraction = max(m.fraction, fraction) // a part that only checks for a stop may lag behind
		if m.err = m.report(m.fraction); m.err != nil {
			t.stopped.Store(true)
		}
	}
	return m.err
}

// Err returns the error that stopped the team, if any.
func (t *Team) Err() error { return t.meter.err }

// Part returns a team of the same size, whose progress is the given stretch of t's.
func (t *Team) Part(from, to float64) *Team {
	part := &Team{workers: t.workers, crew: t.crew}
	if t.meter.report != nil {
		part.meter.report = func(fraction float64) error { return t.Report(from + (to-from)*fraction) }
	}
	return part
}
