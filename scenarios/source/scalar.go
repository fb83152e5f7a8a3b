package source

import (
	"regexp"
	"strconv"
)

var (
	plainText   = regexp.MustCompile(`^[A-Za-z/][-\w./]*$`)
	specialWord = regexp.MustCompile(`(?i)^(null|true|false)$`)
)

// YAMLScalar writes text for a scenario, in quotes only if YAML would read something else.
func YAMLScalar(text string) string {
	if plainText.MatchString(text) && !specialWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
