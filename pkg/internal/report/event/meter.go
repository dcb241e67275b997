package event

import "time"

const meterInterval = 200 * time.Millisecond

// Meter is a writer that counts the bytes of a transfer and reports progress.
type Meter struct {
	report   Reporter
	progress Event
	last     time.Time
}

// Meter begins to report on a transfer of which done bytes are there already.
func (r Reporter) Meter(name string, done, total int64) *Meter {
	return &Meter{report: r, progress: Event{Kind: Progress, Name: name, Began: time.Now(), Done: done, Total: total}}
}

func (m *Meter) Write(data []byte) (int, error) {
	m.progress.Done += int64(len(data))
	if now := time.Now(); now.Sub(m.last) >= meterInterval && m.progress.Done != m.progress.Total {
		m.last = now
		m.report.emit(m.progress)
	}
	return len(data), nil
}

// Finish reports that the transfer is over, whether or not it was whole.
func (m *Meter) Finish(err error) {
	m.progress.Total, m.progress.Duration, m.progress.Failed = m.progress.Done, time.Since(m.progress.Began), err != nil
	m.report.emit(m.progress)
}
