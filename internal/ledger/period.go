package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"sort"
	"strings"
	"time"
	_ "time/tzdata" // for machines and images that have no zone files
)

// Period is a run of whole days in one time zone.
type Period struct {
	Since  time.Time
	Before time.Time
	Zone   *time.Location
}

// Days is a period as a person gives it. Both of its ends are included, and one
// that is left out is open.
type Days struct {
	From  string // 2026-03-01
	To    string
	Month string // 2026-03, in place of From and To
	Zone  string // an IANA name; empty is UTC
}

// The open ends.
const (
	firstDay = "1970-01-02"
	lastDay  = "2199-12-31"
)

// Period finds the moments at which the days begin and end.
func (d Days) Period() (Period, error) {
	zone, err := time.LoadLocation(d.Zone)
	// EST and its like are zones too, but with no summer time, which nobody means.
	if err != nil || zone != time.UTC && !strings.Contains(d.Zone, "/") {
		return Period{}, fmt.Errorf("--timezone: %.64q is not UTC or a name such as Europe/Berlin or America/New_York", d.Zone)
	}
	first, last, err := d.ends()
	if err != nil {
		return Period{}, err
	}
	return Period{dawn(first, zone), dawn(last.AddDate(0, 0, 1), zone), zone}, nil
}

func (d Days) ends() (first, last time.Time, err error) {
	if d.Month != "" {
		if d.From != "" || d.To != "" {
			return first, last, errors.New("give --month, or --from and --to, not both")
		}
		first, err = parseDate("--month", "2006-01", d.Month)
		return first, first.AddDate(0, 1, -1), err
	}
	first, err1 := parseDate("--from", time.DateOnly, cmp.Or(d.From, firstDay))
	last, err2 := parseDate("--to", time.DateOnly, cmp.Or(d.To, lastDay))
	if err = cmp.Or(err1, err2); err == nil && last.Before(first) {
		err = errors.New("--to is before --from")
	}
	return first, last, err
}

func parseDate(flag, layout, text string) (time.Time, error) {
	date, err := time.Parse(layout, strings.TrimSpace(text))
	if err != nil || date.Year() < 1970 || date.Year() > 2199 {
		example := time.Date(2026, time.March, 31, 0, 0, 0, 0, time.UTC).Format(layout)
		return date, fmt.Errorf("%s: %.32q is not a date from 1970 to 2199 written as %s", flag, text, example)
	}
	return date, nil
}

// dawn is the first moment of a date, which is given as its midnight in UTC.
// Where clocks change at midnight there is no 00:00, or there are two, and
// [time.Date] may then answer with the day before or with the second.
func dawn(date time.Time, zone *time.Location) time.Time {
	const day = 24 * 60 * 60
	at := func(second int) time.Time { return time.Unix(date.Unix()-day+int64(second), 0).In(zone) }
	return at(sort.Search(2*day, func(second int) bool {
		_, offset := at(second).Zone()
		return second+offset >= day
	}))
}
