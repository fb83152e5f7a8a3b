package tenantpool

// Sample is what a pod did between two readings.
type Sample struct {
	// CPUMillis is a mean; MemoryBytes and Tasks are as of the reading.
	CPUMillis, MemoryBytes, Tasks int64
	RequestUnits, OOMKills        int64
	// Missing marks a reading that failed, which a metrics system shows as NaN.
	Missing bool
}

// Window holds a pod's latest samples.
type Window struct {
	// samples are oldest first, and fill their capacity at most.
	samples          []Sample
	missing          int
	cpuSum, oomKills int64
}

// newWindow returns an empty window with room for size samples.
func newWindow(size int) Window { return Window{samples: make([]Sample, 0, size)} }

// Add takes a sample, and drops the oldest if the window is full.
func (w *Window) Add(sample Sample) {
	if len(w.samples) == cap(w.samples) {
		w.count(&w.samples[0], -1)
		w.samples = w.samples[:copy(w.samples, w.samples[1:])]
	}
	w.samples = append(w.samples, sample)
	w.count(&sample, +1)
}

func (w *Window) count(sample *Sample, sign int) {
	w.oomKills += int64(sign) * sample.OOMKills
	if w.cpuSum += int64(sign) * sample.CPUMillis; sample.Missing {
		w.missing += sign
	}
}

func (w *Window) reset() { *w = Window{samples: w.samples[:0]} }

// needed lets one sample be late.
func (w *Window) needed() int { return max(1, cap(w.samples)-1) }

// Valid tells whether the window has enough samples, and none of them missing.
func (w *Window) Valid() bool { return len(w.samples) >= w.needed() && w.missing == 0 }

// MeanCPU is in millicores, rounded up so that it is within a limit only if the exact mean is.
func (w *Window) MeanCPU() int64 { return divideUp(w.cpuSum, int64(max(1, len(w.samples)))) }

// Latest sums up the last n samples: mean CPU, peak memory and tasks, and all
// request units and kills.
func (w *Window) Latest(n int) (all Sample) {
	latest := w.samples[max(0, len(w.samples)-n):]
	for i := range latest {
		s := &latest[i]
		all.CPUMillis += s.CPUMillis
		all.RequestUnits += s.RequestUnits
		all.OOMKills += s.OOMKills
		all.MemoryBytes, all.Tasks = max(all.MemoryBytes, s.MemoryBytes), max(all.Tasks, s.Tasks)
	}
	all.CPUMillis /= int64(max(1, len(latest)))
	return all
}

func (w *Window) peakMemory() int64 { return w.Latest(len(w.samples)).MemoryBytes }

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
