package source

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3,}`)

// HasHugeExponent finds a quantity such as 1e999999999, over which ParseQuantity takes minutes.
func HasHugeExponent(text []byte) bool {
	return bytes.ContainsAny(text, "eE") && hugeExponent.Match(text)
}

// InRange tells that a quantity is not negative and, as the scheduler counts in
// 64-bit thousandths, not beyond 8 Pi.
func InRange(quantity resource.Quantity) bool {
	return quantity.Sign() >= 0 && quantity.CmpInt64(1<<53) <= 0
}

// Quantity reads a Kubernetes quantity that is InRange.
func Quantity(text string) (resource.Quantity, error) {
	text = strings.TrimSpace(text)
	if !HasHugeExponent([]byte(text)) {
		if quantity, err := resource.ParseQuantity(text); err == nil && InRange(quantity) {
			return quantity, nil
		}
	}
	return resource.Quantity{}, fmt.Errorf("%.60q is not a quantity from 0 to 8Pi; write it like 2, 500m or 1Gi", text)
}
