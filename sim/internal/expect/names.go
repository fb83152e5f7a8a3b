package expect

import (
	"cmp"
	"fmt"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/figures"
)

// nameChecker finds a mistyped figure before anything runs. Keys, such as a
// workload's, are data: they may appear later, so only a run can judge them.
type nameChecker struct {
	summary, it *figures.Node
	locals      []string
	usesInitial bool
	err         error
}

// visit returns the shape of the figure that e names, if it is known.
func (n *nameChecker) visit(e ast.Expr) *figures.Node {
	if operand, name, literal := step(e); operand != nil {
		return n.visitStep(e, n.visit(operand), name, literal)
	}
	switch e.Kind() {
	case ast.IdentKind:
		return n.visitName(e.AsIdent())
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		n.visit(loop.IterRange())
		n.locals = append(n.locals, loop.IterVar(), loop.AccuVar())
		n.visit(loop.LoopStep())
		n.locals = n.locals[:len(n.locals)-2]
	case ast.CallKind:
		if call := e.AsCall(); call.IsMemberFunction() {
			n.visit(call.Target())
		}
		n.visitAll(e.AsCall().Args())
	case ast.ListKind:
		n.visitAll(e.AsList().Elements())
	}
	return nil
}

func (n *nameChecker) visitAll(list []ast.Expr) {
	for _, e := range list {
		n.visit(e)
	}
}

func (n *nameChecker) visitName(name string) *figures.Node {
	switch {
	case slices.Contains(n.locals, name):
		return nil
	case name == initialName:
		n.usesInitial = true
		return n.summary
	case (name == itName || name == keyName) && n.it == nil:
		n.fail(fmt.Errorf("%s stands for a member of a group, so it needs forEach", name))
		return nil
	case name == itName:
		return n.it
	case name == keyName:
		return nil
	}
	return n.member(n.summary, name)
}

func (n *nameChecker) visitStep(e ast.Expr, parent *figures.Node, name string, literal bool) *figures.Node {
	if e.Kind() == ast.CallKind {
		n.visit(e.AsCall().Args()[1])
	}
	switch {
	case parent == nil, e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly():
		return nil
	case !parent.IsGroup():
		n.fail(fmt.Errorf("there is no %q inside a single figure", name))
		return nil
	case parent.Template() != nil:
		return parent.Template()
	case !literal:
		return nil
	}
	return n.member(parent, name)
}

func (n *nameChecker) member(parent *figures.Node, name string) *figures.Node {
	member := parent.Member(name)
	if member == nil {
		n.fail(source.Unknown("figure", name, parent.Names()))
	}
	return member
}

func (n *nameChecker) fail(err error) { n.err = cmp.Or(n.err, err) }

// step takes apart operand.name and operand[…]. literal says that name is known.
func step(e ast.Expr) (operand ast.Expr, name string, literal bool) {
	if e.Kind() == ast.SelectKind {
		return e.AsSelect().Operand(), e.AsSelect().FieldName(), true
	}
	if e.Kind() != ast.CallKind || e.AsCall().FunctionName() != operators.Index {
		return nil, "", false
	}
	args := e.AsCall().Args()
	text, literal := args[1].AsLiteral().(types.String)
	return args[0], string(text), literal
}
