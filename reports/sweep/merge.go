package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Merge joins the shards of one sweep into a temporary journal. A path is a shard's
// --out folder, or a file with the JSON output of one or more shards. The caller
// must Close the journal.
func Merge(paths []string) (*Journal, error) {
	m := &merger{seen: map[int]bool{}}
	var err error
	for _, path := range paths {
		if err = m.read(path); err != nil {
			break
		}
	}
	if err == nil {
		err = m.checkComplete()
	}
	if err != nil && m.journal != nil {
		return nil, errors.Join(err, m.journal.Close())
	}
	return m.journal, err
}

type merger struct {
	journal *Journal
	first   string
	shards  int
	seen    map[int]bool
}

func (m *merger) read(path string) error {
	name := path
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		name = filepath.Join(path, journalName)
	}
	file, err := os.Open(name)
	if err != nil {
		return fmt.Errorf("%s is not the result of a shard: %w", path, err)
	}
	defer file.Close()
	var shard *record.Sweep
	for parts := json.NewDecoder(reports.UTF8(file)); ; {
		var p part
		err := parts.Decode(&p)
		if shard != nil && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
			return nil // what was cut off shows as missing runs
		}
		if p.Sweep != nil {
			shard = p.Sweep
		}
		if err != nil || shard == nil || shard.Shards < 1 || shard.Seeds < 1 {
			return fmt.Errorf("%s is not the whole result of a shard; make one with sweep --shard I/N and --out or -o json", path)
		}
		if err := m.take(path, *shard, p.Runs); err != nil {
			return err
		}
	}
}

func (m *merger) take(path string, shard record.Sweep, runs []record.SweepRun) (err error) {
	if m.journal == nil {
		whole := shard
		whole.Shard, whole.Shards, m.first, m.shards = 0, 1, path, shard.Shards
		if m.journal, err = Open("", whole); err != nil {
			return err
		}
	}
	if err = checkSame(shard, m.journal.Sweep); err == nil && shard.Shards != m.shards {
		err = fmt.Errorf("they are one of %d shards, not of %d", shard.Shards, m.shards)
	}
	if err != nil {
		return fmt.Errorf("%s (shard %d/%d) is foreign: its results do not go with those of %s; %w", path, shard.Shard, shard.Shards, m.first, err)
	}
	m.seen[shard.Shard] = true
	for _, run := range runs {
		if !m.journal.Has(run.Index) {
			err = m.journal.Add(run)
		} else if earlier, _ := m.journal.Get(run.Index); earlier.Digest != run.Digest {
			err = fmt.Errorf("%s repeats run %d with another result, so it was made by other code", path, run.Index)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) checkComplete() error {
	const mostNamed = 10
	var problems []string
	for index := 0; index < m.journal.Sweep.Runs && len(problems) < mostNamed; index++ {
		shard := index % m.shards
		problem := fmt.Sprintf("shard %d/%d", shard, m.shards)
		if shard == 0 {
			problem += fmt.Sprintf(" (or %d/%d)", m.shards, m.shards)
		}
		if m.seen[shard] {
			problem += " is unfinished"
		} else {
			problem += " is missing"
		}
		if !m.journal.Has(index) && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	if len(problems) > 0 {
		return fmt.Errorf("%s; run it, and merge again", strings.Join(problems, ", "))
	}
	return nil
}
