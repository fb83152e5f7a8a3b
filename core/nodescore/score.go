package nodescore

import (
	"math/bits"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/units"
)

// neutral is the score from which a node without samples takes its deductions.
const neutral = 50

// weighs tells whether any resource counts towards a score.
func (p *Policy) weighs() bool { return p.Weights != [load.Resources]int64{} }

// idleScore is the weighted mean of the idle percentages, truncated. It is exact:
// each term's remainder is kept, as a third and two thirds must make a whole.
func (p *Policy) idleScore(used, allocatable load.Amounts) (score int32, ok bool) {
	var whole, weights uint64
	var remainders [load.Resources]uint64
	for r := range load.Resources {
		if weight := uint64(p.Weights[r]); weight > 0 && allocatable[r] > 0 {
			high, low := bits.Mul64(100*weight, uint64(max(allocatable[r]-used[r], 0)))
			quotient, remainder := bits.Div64(high, low, uint64(allocatable[r]))
			whole, weights, remainders[r] = whole+quotient, weights+weight, remainder
		}
	}
	if weights == 0 {
		return 0, false
	}
	if remainders[load.CPU] > 0 && remainders[load.Memory] > 0 {
		haveHigh, haveLow := bits.Mul64(remainders[load.CPU], uint64(allocatable[load.Memory]))
		needHigh, needLow := bits.Mul64(uint64(allocatable[load.Memory])-remainders[load.Memory], uint64(allocatable[load.CPU]))
		if haveHigh > needHigh || haveHigh == needHigh && haveLow >= needLow {
			whole++
		}
	}
	return int32(whole / weights), true
}

// twoDecimals is used over allocatable, rounded to a whole percentage.
func twoDecimals(used, allocatable int64) Number {
	return Number(units.Fraction((200*used+allocatable)/(2*allocatable)) * units.Percent)
}
