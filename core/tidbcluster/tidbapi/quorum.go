package tidbapi

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// PDConfig is what PD's own configuration says about stores.
type PDConfig struct {
	// MaxReplicas is the number of copies of each piece of data.
	MaxReplicas int
	// MaxStoreDownTime is the silence after which a store is Down; 0 if not set.
	MaxStoreDownTime time.Duration
}

// PDConfig reads spec.pd.config. With an error come the defaults.
func (c *TidbCluster) PDConfig() (PDConfig, error) {
	config := PDConfig{MaxReplicas: 3}
	if c.Spec.PD == nil || len(c.Spec.PD.Config) == 0 {
		return config, nil
	}
	var file struct {
		Replication struct {
			MaxReplicas int `json:"max-replicas" toml:"max-replicas"`
		} `json:"replication" toml:"replication"`
		Schedule struct {
			MaxStoreDownTime string `json:"max-store-down-time" toml:"max-store-down-time"`
		} `json:"schedule" toml:"schedule"`
	}
	var text string
	err := json.Unmarshal(c.Spec.PD.Config, &text)
	if err == nil {
		err = toml.Unmarshal([]byte(text), &file)
	} else {
		err = json.Unmarshal(c.Spec.PD.Config, &file)
	}
	if written := file.Schedule.MaxStoreDownTime; err == nil && written != "" {
		config.MaxStoreDownTime, err = time.ParseDuration(written)
	}
	if err != nil {
		return config, fmt.Errorf("spec.pd.config: %w", err)
	}
	if file.Replication.MaxReplicas > 0 {
		config.MaxReplicas = file.Replication.MaxReplicas
	}
	return config, nil
}

// Majority tells whether up is more than half of all.
func Majority(up, all int) bool { return 2*up > all }

// LossCostsQuorum tells whether, by the status, stopping the pod would leave PD
// without a majority, or could leave some of TiKV's data without one. While the
// status is not synced, the answer for any PD or TiKV pod is yes.
func (c *TidbCluster) LossCostsQuorum(component Component, pod string) bool {
	status := c.StatusOf(component)
	switch component {
	case PD:
		left := 0
		for _, member := range status.Members {
			if member.Health && member.PodName() != pod {
				left++
			}
		}
		return !status.Synced || !Majority(left, len(status.Members))
	case TiKV:
		// Any store may share data with any other, unless it is Down: PD has then
		// copied its data elsewhere, provided that enough stores were left.
		var silent, serving int
		for _, store := range status.Stores {
			switch {
			case store.State == Down:
			case store.State == Disconnected || store.PodName == pod:
				silent++
			default:
				serving++
			}
		}
		config, _ := c.PDConfig()
		copies := min(config.MaxReplicas, len(status.Stores))
		return !status.Synced || !Majority(min(copies-silent, serving), copies)
	default:
		return false
	}
}
