package output

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// A stage is a hidden folder in which files are written before they are moved.
const (
	fileStage   = ".fleetsim-tmp-"
	folderStage = ".fleetsim-tmp-set-"
)

var (
	// moving is shared by all that start a stage or move files out of one.
	moving     sync.RWMutex
	openStages sync.Map
)

func openStage(dir, prefix string) (string, error) {
	moving.RLock()
	defer moving.RUnlock()
	stage, err := os.MkdirTemp(dir, prefix)
	if err == nil {
		openStages.Store(stage, true)
	}
	return stage, err
}

func closeStage(stage string) {
	os.RemoveAll(stage)
	openStages.Delete(stage)
}

// removeKilledStages clears away what a killed process had staged for the folder.
func removeKilledStages(dir string) {
	entries, _ := os.ReadDir(dir) // tidying may fail
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), folderStage) {
			os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

// Abandon is for a process that is about to exit. It waits for files that are being
// put in place, discards all that is staged, and blocks any later output for good.
func Abandon() {
	moving.Lock()
	for stage := range openStages.Range {
		path, _ := stage.(string)
		closeStage(path)
	}
}
