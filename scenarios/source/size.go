package source

import (
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Bytes is a size, written as a quantity: 32Mi.
type Bytes int64

func (b Bytes) String() string { return resource.NewQuantity(int64(b), resource.BinarySI).String() }

// MarshalText implements encoding.TextMarshaler.
func (b Bytes) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) error {
	quantity, err := Quantity(string(text))
	*b = Bytes(quantity.Value())
	return err
}

// FileTooLarge refuses text that would have to be held whole.
func FileTooLarge(limit Bytes) error {
	return fmt.Errorf("more than %v would have to be held in memory; split the file, or raise limits.fileBytes if that is meant", limit)
}

// DocumentTooLarge refuses a part of a file that would have to be parsed in one piece.
func DocumentTooLarge(part string, limit Bytes) error {
	return fmt.Errorf("the %s that starts here goes on for more than %v; check that this is the right file, or raise limits.documentBytes", part, limit)
}

// Ration is a reader that fails when it is asked for more, and has already given
// more than its limit. So a parser that reads ahead is not refused for doing so.
type Ration struct {
	from        io.Reader
	given, most Bytes
	refusal     error
}

// Rationed returns a reader whose error, past most bytes, is refusal.
func Rationed(from io.Reader, most Bytes, refusal error) *Ration {
	return &Ration{from: from, most: most, refusal: refusal}
}

func (r *Ration) Read(p []byte) (int, error) {
	if r.given > r.most {
		return 0, r.refusal
	}
	n, err := r.from.Read(p)
	r.given += Bytes(n)
	return n, err
}

// Renew starts the count again, for the next part of a stream.
func (r *Ration) Renew() { r.given = 0 }
