package compute

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Price is in billionths of a US dollar an hour. It reads 0.39 or $0.39.
type Price int64

// Dollar is one dollar an hour.
const Dollar Price = 1_000_000_000

// USD is the price in dollars an hour.
func (p Price) USD() float64 { return float64(p) / float64(Dollar) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Price) UnmarshalText(text []byte) error {
	const dearest = 100_000
	usd, err := strconv.ParseFloat(strings.TrimPrefix(string(text), "$"), 64)
	if err != nil || !(usd >= 0 && usd <= dearest) {
		return fmt.Errorf("%q is not a price; write the dollars an hour, like 0.39", text)
	}
	*p = Price(math.Round(usd * float64(Dollar)))
	return nil
}
