package reports

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/sim/record"
)

// commentBytes is a little under the 65,536 characters of a GitHub comment.
const commentBytes = 60_000

// Markdown writes a pull-request comment. Failed runs come first.
func Markdown(w io.Writer, outcomes []Outcome) error {
	passed, tally := batchVerdict(outcomes)
	var page bytes.Buffer
	fmt.Fprintf(&page, "## Fleetsim %s: %s\n", Verdict(passed), tally)
	fine := func(o Outcome) bool { return o.Err == nil && o.Report.Passed }
	ordered := slices.Concat(slices.DeleteFunc(slices.Clone(outcomes), fine),
		slices.DeleteFunc(slices.Clone(outcomes), func(o Outcome) bool { return !fine(o) }))
	for i, o := range ordered {
		before := page.Len()
		if o.Err != nil {
			fmt.Fprintf(&page, "\n### ERROR: %s\n\n%s\n", markdownText(o.Label), markdownText(o.Err.Error()))
		} else {
			markdownRun(&page, o.Report, len(outcomes) == 1 || !fine(o))
		}
		if page.Len() > commentBytes && i > 0 {
			page.Truncate(before)
			fmt.Fprintf(&page, "\n%s did not fit in this comment.\n", record.Counted(len(ordered)-i, "more run"))
			break
		}
	}
	_, err := page.WriteTo(w)
	return err
}

func markdownRun(page *bytes.Buffer, report *record.Report, detailed bool) {
	const mostLines = 10
	fmt.Fprintf(page, "\n### %s: %s\n\n%s. At the end: %s.\n", Verdict(report.Passed), markdownText(Title(report)), Tally(report), markdownText(Closing(report)))
	for _, e := range Failed(report) {
		fmt.Fprintf(page, "\n- Failed: **%s** (%s)\n", markdownText(strings.TrimSpace(e.Name)), markdownText(e.Source))
		for _, reason := range Reasons(e, mostLines) {
			fmt.Fprintf(page, "  - %s\n", markdownText(reason))
		}
	}
	for _, warning := range report.Warnings[:min(len(report.Warnings), mostLines)] {
		fmt.Fprintf(page, "\n> Warning: %s\n", markdownText(warning))
	}
	for _, section := range report.Sections {
		if !detailed {
			return
		}
		fmt.Fprintf(page, "\n**%s.** %s\n", markdownText(SectionTitle(section)),
			markdownText(strings.Join(section.Findings[:min(len(section.Findings), 3)], " ")))
		if len(section.Tables) > 0 && Leads(section) {
			markdownTable(page, section.Tables[0].Head(mostLines))
		}
	}
}

func markdownTable(page *bytes.Buffer, table record.Table) {
	page.WriteString("\n|")
	for _, column := range table.Columns {
		page.WriteString(" " + markdownText(Heading(column)) + " |")
	}
	page.WriteString("\n|" + strings.Repeat("---|", len(table.Columns)))
	for _, row := range table.Rows {
		page.WriteString("\n|")
		for i, value := range row {
			page.WriteString(" " + markdownText(Cell(table.Columns[i], value)) + " |")
		}
	}
	page.WriteString("\n")
	if table.Omitted > 0 {
		fmt.Fprintf(page, "\nand %d more\n", table.Omitted)
	}
}

// A word joiner breaks up what GitHub would turn into a mention, reference or link.
var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "!", `\!`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "@&#8288;", "#", `\#&#8288;`, "://", ":&#8288;//", "www.", "www&#8288;.",
)

func markdownText(text string) string { return markdownEscapes.Replace(Printable(text)) }
