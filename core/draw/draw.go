// Package draw makes seeded random draws. A draw depends only on the seed, its
// purpose, its subject and how many that subject has had, so whatever two
// variants of a scenario have in common meets the same luck.
package draw

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// Source hands out the streams of one run, or of one cluster in it.
type Source struct {
	seed    uint64
	streams map[streamKey]*Stream
}

type streamKey struct{ purpose, subject string }

// New returns the source for a seed.
func New(seed int64) *Source {
	return &Source{seed: Mix(uint64(seed)), streams: map[streamKey]*Stream{}}
}

// For derives an independent source, for one cluster of several.
func (s *Source) For(name string) *Source {
	return &Source{seed: s.Hash("source", name), streams: map[streamKey]*Stream{}}
}

// Hash is one fixed draw for a purpose and subject. It keeps no state.
func (s *Source) Hash(purpose, subject string) uint64 {
	return Mix(Mix(s.seed^xxhash.Sum64String(purpose)) ^ xxhash.Sum64String(subject))
}

// Stream returns the subject's sequence of draws, going on from where it last stopped.
func (s *Source) Stream(purpose, subject string) *Stream {
	key := streamKey{purpose, subject}
	stream, ok := s.streams[key]
	if !ok {
		stream = s.Fresh(purpose, subject)
		s.streams[key] = stream
	}
	return stream
}

// Fresh returns the subject's sequence from its start, and does not remember it.
// It suits subjects that are many and short-lived, such as pods.
func (s *Source) Fresh(purpose, subject string) *Stream {
	return &Stream{state: s.Hash(purpose, subject)}
}

// Stream is a SplitMix64 sequence. It is a math/rand/v2 Source.
type Stream struct{ state uint64 }

// Uint64 makes the next draw.
func (s *Stream) Uint64() uint64 {
	s.state += 0x9e3779b97f4a7c15
	return Mix(s.state)
}

// Float64 draws from the open interval (0, 1).
func (s *Stream) Float64() float64 { return (float64(s.Uint64()>>12) + 0.5) / (1 << 52) }

// IntN draws from 0 to n-1.
func (s *Stream) IntN(n int) int {
	high, _ := bits.Mul64(s.Uint64(), uint64(n))
	return int(high)
}

// Chance is true with probability p.
func (s *Stream) Chance(p float64) bool { return s.Float64() < p }

// Suffix draws n characters from the alphabet of Kubernetes' generated names.
func (s *Stream) Suffix(n int) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	suffix := make([]byte, n)
	for i := range suffix {
		suffix[i] = alphabet[s.IntN(len(alphabet))]
	}
	return string(suffix)
}

// Mix scrambles x. Mix(a ^ b) of two hashes is a cheap draw for the pair.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
