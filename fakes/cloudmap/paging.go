package cloudmap

import (
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
)

const defaultResults = 100

// page is a stretch of a list. It is cut before any filter applies, so it may
// come out empty and still have a successor.
type page struct{ from, to, total int }

func cutPage(token *string, maxResults *int32, total int) (page, error) {
	size, err := resultLimit(maxResults, defaultResults)
	if err != nil {
		return page{}, err
	}
	from := 0
	if token != nil {
		if from, err = strconv.Atoi(*token); err != nil || from < 0 || from > total {
			return page{}, invalid("NextToken %q does not come from this list", *token)
		}
	}
	return page{from: from, to: min(from+size, total), total: total}, nil
}

func (p page) nextToken() *string {
	if p.to == p.total {
		return nil
	}
	return new(strconv.Itoa(p.to))
}

func resultLimit(maxResults *int32, most int32) (int, error) {
	switch {
	case maxResults == nil:
		return defaultResults, nil
	case *maxResults < 1 || *maxResults > most:
		return 0, invalid("MaxResults must be from 1 to %d", most)
	default:
		return int(*maxResults), nil
	}
}

// filterValue is what a filter compares with. Only equality is simulated.
func filterValue(condition types.FilterCondition, values []string) (string, error) {
	if len(values) != 1 || condition != "" && condition != types.FilterConditionEq {
		return "", invalid("a filter takes the condition EQ and one value")
	}
	return values[0], nil
}
