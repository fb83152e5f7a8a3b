package record

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
)

// Stream hashes entries as they are written, and keeps none.
type Stream struct {
	sink    func(*Entry)
	hash    hash.Hash
	pending []byte
	latest  Entry // lent to sink, so that writing an entry does not allocate
}

// NewStream returns a stream that also shows each entry to sink, unless nil.
// The sink must copy what it keeps.
func NewStream(sink func(*Entry)) *Stream { return &Stream{sink: sink, hash: sha256.New()} }

const hashBatchBytes = 16 << 10

// Write adds an entry.
func (s *Stream) Write(e Entry) {
	encoded := binary.AppendVarint(s.pending, int64(e.At))
	for _, text := range [...]string{e.Cluster, string(e.Kind), string(e.Subject), string(e.Cause), e.Workload, e.Node, e.Reason, e.Message} {
		encoded = appendText(encoded, text)
	}
	encoded = binary.AppendUvarint(encoded, uint64(len(e.Amounts)))
	for _, amount := range e.Amounts {
		encoded = binary.AppendVarint(appendText(encoded, amount.Name), amount.Value)
	}
	if s.pending = encoded; len(encoded) >= hashBatchBytes {
		s.hashPending()
	}
	if s.sink != nil {
		s.latest = e
		s.sink(&s.latest)
	}
}

func appendText(encoded []byte, text string) []byte {
	return append(binary.AppendUvarint(encoded, uint64(len(text))), text...)
}

func (s *Stream) hashPending() {
	s.hash.Write(s.pending)
	s.pending = s.pending[:0]
}

// Digest is the SHA-256 of all entries so far, in hexadecimal.
func (s *Stream) Digest() string {
	s.hashPending()
	return hex.EncodeToString(s.hash.Sum(nil))
}
