package pd_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/tidbcluster"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/fakes/pd"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

var (
	key   = store.Key{Namespace: "default", Name: "db"}
	epoch = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
)

type fixture struct {
	*pd.Fake
	t       *testing.T
	store   *store.Store
	cluster *tidbapi.TidbCluster
}

// start has 3 PD and 3 TiKV serve, Ready since an hour before time 0.
func start(t *testing.T, status tidbapi.Status) *fixture {
	scheme := apiserver.NewScheme()
	require.NoError(t, tidbapi.AddToScheme(scheme))
	var config pd.Config
	config.SetDefaults()
	f := &fixture{t: t, store: store.New(kernel.New(epoch), draw.New(1), scheme), cluster: &tidbapi.TidbCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Spec:       tidbapi.Spec{PD: &tidbapi.ComponentSpec{}}, Status: status,
	}}
	f.Fake = pd.New(f.store, config, nil, func(store.Key) {})
	require.NoError(t, store.Of[tidbapi.TidbCluster](f.store).Create(f.cluster))
	for _, component := range []tidbapi.Component{tidbapi.TiKV, tidbapi.PD} {
		for ordinal := range 3 {
			f.newDisk(component, ordinal)
			f.SetServing(f.pod(component, ordinal, epoch.Add(-time.Hour)), true)
		}
	}
	return f
}

func (f *fixture) newDisk(component tidbapi.Component, ordinal int) {
	claims := store.Of[corev1.PersistentVolumeClaim](f.store)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: component.DataClaim(f.cluster.PodName(component, ordinal))}}
	claims.Remove(store.KeyOf(claim))
	require.NoError(f.t, claims.Create(claim))
}

func (f *fixture) pod(component tidbapi.Component, ordinal int, readySince time.Time) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: f.cluster.PodName(component, ordinal), Labels: f.cluster.Selector(component)},
		Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, LastTransitionTime: metav1.NewTime(readySince)}}},
	}
}

func (f *fixture) serve(component tidbapi.Component, ordinal int, serving bool) {
	f.SetServing(f.pod(component, ordinal, f.store.Kernel().Now()), serving)
}

func (f *fixture) wait(d time.Duration) { require.NoError(f.t, f.store.Kernel().RunFor(d)) }

func (f *fixture) members() []tidbcluster.Member {
	members, err := f.Members(f.t.Context(), key)
	require.NoError(f.t, err)
	return members
}

func (f *fixture) firstStore() tidbcluster.Store {
	stores, err := f.Stores(f.t.Context(), key)
	require.NoError(f.t, err)
	return stores[0]
}

func TestSilenceShowsLate(t *testing.T) {
	f := start(t, tidbapi.Status{})
	var changes []time.Duration
	f.Watch(t.Context(), func(store.Key) { changes = append(changes, f.store.Kernel().Elapsed()) })
	f.serve(tidbapi.PD, 0, false)
	f.serve(tidbapi.TiKV, 0, false)
	f.wait(9 * time.Second)
	assert.True(t, f.members()[0].Healthy)
	assert.True(t, f.members()[1].Leader)
	f.wait(10 * time.Second)
	assert.False(t, f.members()[0].Healthy)
	assert.Equal(t, tidbapi.Up, f.firstStore().State)
	f.wait(29 * time.Minute)
	assert.Equal(t, tidbapi.Disconnected, f.firstStore().State)
	f.wait(time.Hour)
	assert.Equal(t, tidbapi.Down, f.firstStore().State)
	assert.Equal(t, []time.Duration{0, 0, 10 * time.Second, 20 * time.Second, 30 * time.Minute}, changes)
}

func TestWithoutAMajorityNothingAnswersOrJoins(t *testing.T) {
	f := start(t, tidbapi.Status{})
	f.serve(tidbapi.PD, 0, false)
	require.Error(t, f.DeleteMember(t.Context(), key, "db-pd-1"), "1 of 2 would be left")
	f.serve(tidbapi.PD, 1, false)
	f.serve(tidbapi.PD, 3, true)
	_, err := f.Members(t.Context(), key)
	require.ErrorIs(t, err, tidbcluster.ErrNoQuorum)
	f.serve(tidbapi.PD, 1, true)
	assert.Len(t, f.members(), 4)
}

func TestAMembersIdentityIsOnItsDisk(t *testing.T) {
	f := start(t, tidbapi.Status{})
	require.NoError(t, f.DeleteMember(t.Context(), key, "db-pd-2"))
	f.serve(tidbapi.PD, 2, true)
	assert.Len(t, f.members(), 2, "a removed member's disk cannot join")
	f.newDisk(tidbapi.PD, 2)
	f.serve(tidbapi.PD, 2, true)
	assert.Len(t, f.members(), 3)
	f.newDisk(tidbapi.PD, 0)
	f.serve(tidbapi.PD, 0, true)
	assert.Equal(t, pd.Server{Pod: "db-pd-0", Up: false}, f.Group(key).Servers(tidbapi.PD)[0], "an empty disk is not the member")
}

func TestADeletedStoreNeedsSomewhereForItsData(t *testing.T) {
	f := start(t, tidbapi.Status{})
	require.NoError(t, f.DeleteStore(t.Context(), key, f.firstStore().ID))
	f.wait(time.Hour)
	assert.Equal(t, tidbapi.Offline, f.firstStore().State)
	f.serve(tidbapi.TiKV, 3, true)
	assert.Equal(t, tidbapi.Tombstone, f.firstStore().State)
}

func TestAStoreDumpedAsDownStaysSoUntilItsPodRestarts(t *testing.T) {
	stores := map[string]tidbapi.Store{}
	for i, state := range []tidbapi.StoreState{tidbapi.Down, tidbapi.Up, tidbapi.Up} {
		stores[strconv.Itoa(i)] = tidbapi.Store{PodName: "db-tikv-" + strconv.Itoa(i), State: state, LastTransitionTime: metav1.NewTime(epoch.Add(-time.Minute))}
	}
	f := start(t, tidbapi.Status{TiKV: tidbapi.ComponentStatus{Stores: stores}})
	assert.Equal(t, tidbapi.Down, f.firstStore().State)
	f.serve(tidbapi.TiKV, 0, true)
	assert.Equal(t, tidbapi.Up, f.firstStore().State)
}
