package scenarios

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// Event is one action at a time, which may repeat.
type Event struct {
	Pos     `json:"-"`
	Name    string          `json:"name"`
	At      units.Duration  `json:"at" required:"true"`
	Every   units.Period    `json:"every"`
	Until   *units.Duration `json:"until"`
	Cluster string          `json:"cluster"`
	Actions
}

// Actions are what an event can do. Each has a type of its own.
type Actions struct {
	Apply             *Apply             `json:"apply"`
	Delete            *Delete            `json:"delete"`
	Scale             *Scale             `json:"scale"`
	AddNodes          *AddNodes          `json:"addNodes"`
	RemoveNodes       *RemoveNodes       `json:"removeNodes"`
	FailNodes         *FailNodes         `json:"failNodes"`
	FailZone          *FailZone          `json:"failZone"`
	FailCluster       *FailCluster       `json:"failCluster"`
	CordonNodes       *CordonNodes       `json:"cordonNodes"`
	DrainNodes        *DrainNodes        `json:"drainNodes"`
	TaintNodes        *TaintNodes        `json:"taintNodes"`
	UpgradeNodes      *UpgradeNodes      `json:"upgradeNodes"`
	PreemptNodes      *PreemptNodes      `json:"preemptNodes"`
	Churn             *Churn             `json:"churn"`
	ReplayNodes       *ReplayNodes       `json:"replayNodes"`
	ReplayPods        *ReplayPods        `json:"replayPods"`
	Stockout          *Stockout          `json:"stockout"`
	FreezeMetrics     *FreezeMetrics     `json:"freezeMetrics"`
	APIFault          *APIFault          `json:"apiFault"`
	RestartController *RestartController `json:"restartController"`

	SetInstanceAttributes *SetInstanceAttributes `json:"setInstanceAttributes"`
}

// Action returns the key and the settings of the event's one action.
func (e *Event) Action() (key string, settings any) {
	key = e.given()[0]
	actions := reflect.ValueOf(e.Actions)
	return key, actions.FieldByIndex(fieldsOf(actions.Type()).byKey[key].index).Interface()
}

func (a *Actions) given() []string {
	var keys []string
	actions := reflect.ValueOf(*a)
	for _, field := range fieldsOf(actions.Type()).ordered {
		if !actions.FieldByIndex(field.index).IsNil() {
			keys = append(keys, field.key)
		}
	}
	return keys
}

// Validate wants exactly one action, and times in order.
func (e *Event) Validate() error {
	switch given := e.given(); {
	case len(given) == 0:
		return fmt.Errorf("an event needs one action: %s", strings.Join(fieldsOf(reflect.TypeFor[Actions]()).keys(), ", "))
	case len(given) > 1:
		return fmt.Errorf("an event takes one action, but this has %s; give each its own event", strings.Join(given, " and "))
	case e.Until != nil && *e.Until < e.At:
		return fmt.Errorf("until (%v) is before at (%v)", *e.Until, e.At)
	case e.Until != nil && e.Every == 0 && e.Churn == nil && e.ReplayNodes == nil && e.ReplayPods == nil:
		return errors.New("until ends a repetition, so it needs every; to undo an action later, give the action a for")
	}
	return nil
}

func (e *Event) fits(s *Scenario) error {
	if names := s.ClusterNames(); e.Cluster != "" && !slices.Contains(names, e.Cluster) {
		return e.Wrap(source.Unknown("cluster", e.Cluster, names))
	}
	return nil
}

// Lasting is part of every action that can be undone.
type Lasting struct {
	// For undoes the action after this long. Without it, the action stands.
	For *units.Duration `json:"for" filled:"true"`
}

// APIFault makes calls to a back end fail.
type APIFault struct {
	Backend string `json:"backend" required:"true"`
	// Operation limits the fault to one name of calls.BACKEND.byOperation.
	Operation string      `json:"operation"`
	ErrorRate units.Share `json:"errorRate"`
	// Throttle answers with the back end's rate-limit error, not a server error.
	Throttle bool `json:"throttle"`
	Lasting
}

// SetDefaults makes every call fail.
func (f *APIFault) SetDefaults() { f.ErrorRate.Fraction = units.Whole }

// RestartController makes a controller lose its memory.
type RestartController struct {
	Name string `json:"name" required:"true"`
	// For is how long it stays down.
	For units.Duration `json:"for"`
}
