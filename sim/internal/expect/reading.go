package expect

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/record"
)

// reading is one evaluation. It shows figures to CEL as they are asked for, and
// notes each, so that the subject is judged again only when one of them changes.
type reading struct {
	subject *subject
	read    []readFigure
	// absent is the last member that was looked for and not found.
	absent *view
}

type readFigure struct {
	at    *view
	value record.Value
}

// holds evaluates a condition. An error says why it has no answer.
func (r *reading) holds(condition cel.Program) (bool, error) {
	result, _, err := condition.Eval(r)
	if _, tooCostly := errors.AsType[interpreter.EvalCancelledError](err); err != nil && !tooCostly && r.absent != nil {
		return false, r.absent.missing()
	}
	if err != nil {
		return false, err
	}
	answer, ok := result.(types.Bool)
	if !ok {
		return false, errors.New("the result is not true or false")
	}
	return bool(answer), nil
}

// ResolveName implements interpreter.Activation.
func (r *reading) ResolveName(name string) (any, bool) {
	check := r.subject.check
	switch name {
	case keyName:
		return types.String(r.subject.key), true
	case itName:
		return r.descend(append(slices.Clone(check.forEach), r.subject.key)), true
	case initialName:
		return &view{reading: r, node: check.judge.initial, name: name, frozen: true}, true
	}
	return (&view{reading: r, node: check.judge.summary}).Find(types.String(name))
}

// Parent implements interpreter.Activation.
func (r *reading) Parent() interpreter.Activation { return nil }

func (r *reading) descend(path []string) ref.Val {
	var at ref.Val = &view{reading: r, node: r.subject.check.judge.summary}
	for _, name := range path {
		if group, ok := at.(*view); ok {
			at = group.Get(types.String(name))
		}
	}
	return at
}

// view is a group of figures as a CEL map.
type view struct {
	reading *reading
	node    *figures.Node
	parent  *view
	name    string
	frozen  bool
}

var _ traits.Mapper = (*view)(nil)

func (v *view) path() []string {
	if v == nil || v.name == "" {
		return nil
	}
	return append(v.parent.path(), v.name)
}

func (v *view) String() (path string) {
	for _, name := range v.path() {
		path = record.JoinPath(path, name)
	}
	return path
}

func (v *view) missing() error {
	return fmt.Errorf("%v is missing: %w", v, source.Unknown("key", v.name, v.parent.node.Names()))
}

func (v *view) depend() {
	if !v.frozen {
		v.reading.subject.dependOn(v.node)
	}
}

func (v *view) Find(key ref.Val) (ref.Val, bool) {
	name, _ := key.(types.String)
	member := &view{reading: v.reading, node: v.node.Member(string(name)), parent: v, name: string(name), frozen: v.frozen}
	switch {
	case member.node == nil:
		v.depend()
		v.reading.absent = member
		return nil, false
	case member.node.IsGroup():
		if v.node.Template() != nil {
			member.depend() // a keyed entry can be removed
		}
		return member, true
	}
	return member.leaf(), true
}

func (v *view) leaf() ref.Val {
	v.depend()
	value, err := v.node.Value()
	v.reading.read = append(v.reading.read, readFigure{v, value})
	number, _ := value.Number()
	switch truth, isFlag := value.Bool(); {
	case err != nil:
		v.reading.absent = nil
		return types.NewErr("%v has no value: %v", v, err)
	case value.IsMissing():
		return types.NewErr("%v is not a number", v)
	case isFlag:
		return types.Bool(truth)
	case v.node.IsCount():
		return types.Int(number)
	}
	return types.Double(number)
}

func (v *view) Get(key ref.Val) ref.Val {
	if member, ok := v.Find(key); ok {
		return member
	}
	return types.NewErr("no such key: %v", key)
}

func (v *view) Contains(key ref.Val) ref.Val {
	v.depend()
	name, _ := key.(types.String)
	return types.Bool(v.node.Member(string(name)) != nil)
}

func (v *view) keys() traits.Lister {
	v.depend()
	return types.NewStringList(types.DefaultTypeAdapter, v.node.Names())
}

func (v *view) Iterator() traits.Iterator { return v.keys().Iterator() }

func (v *view) Size() ref.Val { return v.keys().Size() }

func (v *view) Equal(ref.Val) ref.Val {
	return types.NewErr("%v is a group of figures; compare one of them", v)
}

func (v *view) Type() ref.Type { return types.MapType }

func (v *view) Value() any { return v }

func (v *view) ConvertToType(to ref.Type) ref.Val {
	return types.NewErr("%v is a group of figures, not a %s", v, to.TypeName())
}

func (v *view) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("%v is a group of figures, not a %v", v, to)
}
