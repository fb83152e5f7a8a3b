package traces

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/scenarios/traces/table"
)

// answer is a Prometheus query's response, or any level inside it.
type answer struct {
	Error  string            `json:"error"`
	Data   *answer           `json:"data"`
	Result []answer          `json:"result"`
	Metric map[string]string `json:"metric"`
	Values pairs             `json:"values"`
	Value  pairs             `json:"value"`
}

// pairs reads [time, "value"] pairs. prometheus/common decodes each on its own,
// which takes several times as long.
type pairs []sample

func (p *pairs) UnmarshalJSON(data []byte) error {
	*p = make(pairs, 0, bytes.Count(data, []byte("]")))
	for pair := range strings.SplitSeq(string(data), "]") {
		const padding = "[,\" \t\r\n"
		if pair = strings.Trim(pair, padding); pair == "" || pair == "null" {
			continue
		}
		timeText, valueText, _ := strings.Cut(pair, ",")
		valueText = strings.Trim(valueText, padding)
		seconds, badTime := strconv.ParseFloat(strings.Trim(timeText, padding), 64)
		value, badValue := strconv.ParseFloat(valueText, 64)
		const milliseconds, latest = 1e11, 7e9
		if seconds >= milliseconds {
			seconds /= 1000
		}
		switch isGap := valueText == "" || valueText == "null" || math.IsNaN(value) || math.IsInf(value, 0); {
		case badTime != nil || !(math.Abs(seconds) < latest) || badValue != nil && !isGap:
			return fmt.Errorf(`[%.60s] is not a sample; want [Unix seconds, "number"]`, strings.Join(strings.Fields(pair), " "))
		case !isGap:
			*p = append(*p, sample{table.Instant(math.Round(seconds*1000)) * table.Instant(time.Millisecond), value})
		}
	}
	return nil
}

func (r *recording) readPrometheus(path string, file io.Reader, unit table.Unit) error {
	text, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	pos := source.Pos{File: path}
	before := len(r.all)
	room := r.room
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); {
		var top answer
		target := any(&top)
		if bytes.TrimSpace(text[decoder.InputOffset():])[0] == '[' {
			target = &top.Result
		}
		if err := decoder.Decode(target); err != nil {
			return jsonError(pos, text, err)
		}
		if err := r.addAnswer(pos, &top, unit); err != nil {
			return err
		}
	}
	if len(r.all) == before && r.room == room {
		return pos.Errorf("there are no series; want the JSON of a Prometheus range query (/api/v1/query_range) that found some")
	}
	return nil
}

func jsonError(pos source.Pos, text []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		pos.Line = 1 + bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n"))
		return pos.Errorf("not valid JSON: %w", err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return pos.Errorf("this is not the JSON of a Prometheus range query: it has a %s at %q", mismatch.Value, mismatch.Field)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return pos.Errorf("the JSON is cut short; download it again")
	}
	return pos.Wrap(err)
}

func (r *recording) addAnswer(pos source.Pos, a *answer, unit table.Unit) error {
	if a.Error != "" {
		return pos.Errorf("the query failed, and this is its error: %.200s", a.Error)
	}
	if a.Data != nil {
		return r.addAnswer(pos, a.Data, unit)
	}
	for i := range a.Result {
		if err := r.addAnswer(pos, &a.Result[i], unit); err != nil {
			return err
		}
	}
	if a.Values == nil && a.Value == nil {
		return nil
	}
	if r.room -= len(a.Values) + len(a.Value); r.room < 0 {
		return r.overLimit(pos)
	}
	s := r.seriesFor(a.Metric)
	s.unitPos = pos
	for _, read := range append(a.Values, a.Value...) {
		if read.value < 0 {
			s.negative = pos
		}
		read.value, s.measure = table.Amount{Number: read.value}.In(unit)
		s.add(read.at, read.value)
	}
	return nil
}
