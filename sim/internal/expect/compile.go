package expect

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"

	"github.com/fleetsim/fleetsim/sim/figures"
)

// The names that an expression has beside the figures.
const (
	initialName = "initial"
	itName      = "it"
	keyName     = "key"
)

// costLimit is in CEL's units, about one an operation. It allows a pass over some
// hundred thousand keys, but not one over every pair.
const costLimit = 5_000_000

type compiler struct {
	env         *cel.Env
	summary     *figures.Node
	usesInitial bool
}

func newCompiler(summary *figures.Node) (*compiler, error) {
	options := append(arithmetic(), cel.CrossTypeNumericComparisons(true), cel.Variable(keyName, cel.StringType))
	for _, name := range append(summary.Names(), initialName, itName) {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	env, err := cel.NewEnv(options...)
	return &compiler{env: env, summary: summary}, err
}

// parse checks the syntax and every figure's name. it is the shape of a forEach's
// members, or nil. If the whole expression is one path, shape is what it names.
func (c *compiler) parse(expression string, it *figures.Node) (parsed *cel.Ast, shape *figures.Node, err error) {
	parsed, issues := c.env.Parse(expression)
	if issues.Err() != nil {
		return nil, nil, firstIssue(issues)
	}
	names := &nameChecker{summary: c.summary, it: it}
	shape = names.visit(parsed.NativeRep().Expr())
	c.usesInitial = c.usesInitial || names.usesInitial
	return parsed, shape, names.err
}

// condition compiles an expression that must be true or false.
func (c *compiler) condition(expression string, it *figures.Node) (cel.Program, error) {
	parsed, shape, err := c.parse(expression, it)
	if err != nil {
		return nil, err
	}
	mixNumbers(parsed.NativeRep().Expr())
	checked, issues := c.env.Check(parsed)
	if issues.Err() != nil {
		return nil, firstIssue(issues)
	}
	result := checked.OutputType()
	if shape != nil && !shape.IsFlag() || result != cel.BoolType && result != cel.DynType || isArithmetic(parsed.NativeRep().Expr()) {
		return nil, errors.New("it must be true or false; compare it with something, such as == 0")
	}
	return c.env.Program(checked, cel.CostLimit(costLimit))
}

// group resolves a forEach to its path, and the shape of its members.
func (c *compiler) group(expression string) (path []string, member *figures.Node, err error) {
	parsed, shape, err := c.parse(expression, nil)
	if err != nil {
		return nil, nil, err
	}
	path = pathOf(parsed.NativeRep().Expr())
	if path == nil || path[0] == initialName || shape == nil || !shape.IsGroup() {
		return nil, nil, errors.New("it must name a group of figures, such as workloads, pools or zones")
	}
	if member = shape.Template(); member == nil {
		member = shape.Member(shape.Names()[0])
	}
	return path, member, nil
}

// pathOf spells out a.b["c"], or is nil for any other expression.
func pathOf(e ast.Expr) []string {
	if e.Kind() == ast.IdentKind {
		return []string{e.AsIdent()}
	}
	if operand, name, literal := step(e); literal {
		if path := pathOf(operand); path != nil {
			return append(path, name)
		}
	}
	return nil
}

var (
	wordOperator = regexp.MustCompile(`input '(?i:and|or)'`)
	unitSuffix   = regexp.MustCompile(`input '(ms|[smhd]|[KMGT]i?B?)'`)
)

func firstIssue(issues *cel.Issues) error {
	first := issues.Errors()[0]
	message, _, _ := strings.Cut(first.Message, " expecting {")
	message, _, _ = strings.Cut(message, " (in container")
	switch {
	case strings.Contains(message, "token recognition error at: '="):
		message += " (compare with ==)"
	case wordOperator.MatchString(message):
		message += " (write && for and, || for or)"
	case unitSuffix.MatchString(message):
		message += " (numbers take no unit; the figure's name gives it)"
	}
	return fmt.Errorf("column %d: %s", first.Location.Column()+1, message)
}
