package emulator

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Windows has no time zones where Go looks for them.

	"github.com/robfig/cron/v3"
)

var (
	// intervalForm matches an English-like schedule with a number and a unit, such as "every 5 minutes".
	intervalForm = regexp.MustCompile(`^every ([1-9]\d{0,4}) (m|h)(?:ins?|inutes?|ours?)$`)
	// englishForm loosely matches any English-like schedule, such as "every monday 09:00" or "1st friday of month 10:00".
	englishForm = regexp.MustCompile(`^(every \w|[\w,]+( [a-z,]+)? of [a-z]|\w.* \d\d?:\d\d$)`)
	// rangeToSeven matches a range of weekdays that ends in 7, meaning Sunday. It captures the start and the step.
	rangeToSeven = regexp.MustCompile(`^([0-6])-7(?:/([1-7]))?$`)

	errBadSchedule = errors.New("not a schedule in a time zone")
)

// nextRun returns the first time after now at which a schedule is due. It returns the zero time for English-like
// schedules other than plain intervals.
func nextRun(schedule, zone string, now time.Time) (time.Time, error) {
	if zone == "utc" { // Cloud Scheduler's reference writes it in lower case
		zone = "UTC"
	}
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		return time.Time{}, errBadSchedule
	}
	schedule = strings.ToLower(schedule)
	if parts := intervalForm.FindStringSubmatch(schedule); parts != nil {
		interval, err := time.ParseDuration(parts[1] + parts[2])
		return now.Truncate(interval).Add(interval), err
	}
	if englishForm.MatchString(schedule) {
		return time.Time{}, nil
	}
	fields := strings.Fields(schedule)
	if len(fields) != 5 {
		return time.Time{}, errBadSchedule
	}
	fields[4] = sundayAsZero(fields[4])
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return time.Time{}, err
	}
	next := parsed.Next(now.In(location))
	if next.IsZero() {
		return next, errBadSchedule
	}
	return next, nil
}

// sundayAsZero rewrites a list of weekdays for the cron parser, which does not accept 7 for Sunday.
func sundayAsZero(weekdays string) string {
	items := strings.Split(weekdays, ",")
	for i, item := range items {
		parts := rangeToSeven.FindStringSubmatch(item)
		switch {
		case item == "7":
			items[i] = "0"
		case parts != nil:
			// The pattern matches only digits, so Atoi cannot fail.
			first, _ := strconv.Atoi(parts[1])
			step, _ := strconv.Atoi(cmp.Or(parts[2], "1"))
			items[i] = fmt.Sprintf("%d-6/%d", first, step)
			if (7-first)%step == 0 {
				items[i] += ",0"
			}
		}
	}
	return strings.Join(items, ",")
}
