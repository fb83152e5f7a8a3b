package expect

import (
	"math"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// CEL refuses 0.8 * it.desired, because one is a double and the other an int.
// Users cannot see which figure is which, so arithmetic is replaced by functions
// that mix the two.
const (
	mixedPrefix  = "mixed"
	realDivision = mixedPrefix + "Real" + operators.Divide
)

var comparisons = []string{
	operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals, operators.Equals, operators.NotEquals,
}

func arithmetic() []cel.EnvOption {
	return []cel.EnvOption{
		mixed(mixedPrefix+operators.Add, traits.Adder.Add),
		mixed(mixedPrefix+operators.Subtract, traits.Subtractor.Subtract),
		mixed(mixedPrefix+operators.Multiply, traits.Multiplier.Multiply),
		mixed(mixedPrefix+operators.Divide, traits.Divider.Divide),
		mixed(realDivision, traits.Divider.Divide),
	}
}

func mixed[T any](name string, apply func(left T, right ref.Val) ref.Val) cel.EnvOption {
	binding := func(left, right ref.Val) ref.Val {
		if name == realDivision || left.Type() == types.DoubleType || right.Type() == types.DoubleType {
			left, right = asDouble(left), asDouble(right)
		}
		operand, ok := left.(T)
		if !ok {
			return types.NoSuchOverloadErr()
		}
		result := apply(operand, right)
		if number, ok := result.(types.Double); ok && (math.IsNaN(float64(number)) || math.IsInf(float64(number), 0)) {
			return types.NewErr("division by zero")
		}
		return result
	}
	return cel.Function(name, cel.Overload(name, []*cel.Type{cel.DynType, cel.DynType}, cel.DynType, cel.BinaryBinding(binding)))
}

func asDouble(value ref.Val) ref.Val {
	if whole, ok := value.(types.Int); ok {
		return types.Double(whole)
	}
	return value
}

// mixNumbers rewrites the arithmetic in e. Whole numbers divide as in CEL, without
// the remainder, except where the result is compared with a decimal.
func mixNumbers(e ast.Expr) {
	ast.PreOrderVisit(e, ast.NewExprVisitor(func(e ast.Expr) {
		call := e.AsCall()
		switch name := call.FunctionName(); {
		case slices.Contains(comparisons, name) && slices.ContainsFunc(call.Args(), isDecimal):
			ast.PreOrderVisit(e, ast.NewExprVisitor(func(inner ast.Expr) {
				if inner.AsCall().FunctionName() == operators.Divide {
					rename(inner, realDivision)
				}
			}))
		case name == operators.Add, name == operators.Subtract, name == operators.Multiply, name == operators.Divide:
			rename(e, mixedPrefix+name)
		}
	}))
}

func isDecimal(e ast.Expr) bool {
	_, ok := e.AsLiteral().(types.Double)
	return ok
}

func isArithmetic(e ast.Expr) bool { return strings.HasPrefix(e.AsCall().FunctionName(), mixedPrefix) }

func rename(call ast.Expr, function string) {
	call.SetKindCase(ast.NewExprFactory().NewCall(call.ID(), function, call.AsCall().Args()...))
}
