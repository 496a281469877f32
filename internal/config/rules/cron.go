package rules

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Windows and small containers have no tz database of their own

	"github.com/robfig/cron/v3"

	"github.com/runcue/runcue/internal/api/schedule"
)

// This file checks a schedule's cron expression and time zone.

// The parts of Scheduler's English forms, which are those of App Engine's cron.yaml.
const (
	clockTime = `([01]?\d|2[0-3]):[0-5]\d`
	ordinal   = `1st|2nd|3rd|4th|5th|first|second|third|fourth|fifth`
	weekday   = `mon(day)?|tue(sday)?|wed(nesday)?|thu(rsday)?|fri(day)?|sat(urday)?|sun(day)?`
	monthDay  = `0?[1-9]|[12]\d|3[01]`
	month     = `jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(tember)?|oct(ober)?|nov(ember)?|dec(ember)?`
)

func commaList(item string) string { return `(` + item + `)(,(` + item + `))*` }

// englishForm matches the English forms in lower case, with single spaces and none around a comma.
var englishForm = sync.OnceValue(func() *regexp.Regexp {
	interval := `every 0*[1-9]\d{0,4} (mins|minutes|hours)( synchronized| from ` + clockTime + ` to ` + clockTime + `)?`
	weekdays := `(every|` + commaList(ordinal) + `) (day|` + commaList(weekday) + `)`
	months := ` of (month|quarter|` + commaList(month) + `|` + commaList(`1st|2nd|3rd|first|second|third`) + ` month of quarter)`
	dates := `(` + weekdays + `(` + months + `)?|` + commaList(monthDay) + months + `) ` + clockTime
	return regexp.MustCompile(`^(` + interval + `|` + dates + `)$`)
})

var (
	// looksEnglish matches text that is meant as an English schedule and not as five cron fields.
	looksEnglish = regexp.MustCompile(`^[a-z]+( |,|$)|^\d(st|nd|rd|th)\b| of |\d:\d`)
	// datesForm matches "1,15 of jan,july 09:00". Its groups are the days and the months.
	datesForm = regexp.MustCompile(`^([\d,]+) of ([a-z,]+) [\d:]+$`)
	monthName = regexp.MustCompile(`([a-z]{3})[a-z]*`)
	// seventhDay matches the weekday 7, which Scheduler accepts for Sunday but the parser rejects.
	seventhDay = regexp.MustCompile(`(^|[,-])7\b`)
	cronFields = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)
)

const neverDue = "cron %s is never due, so Scheduler refuses it; to keep a schedule from firing, use a real date and paused: true"

func scheduleCron(s *subject, each scheduled) {
	fields := strings.Fields(each.Cron)
	text := strings.ToLower(strings.Join(fields, " "))
	switch {
	case looksEnglish.MatchString(text):
		englishCron(s, each, strings.ReplaceAll(strings.ReplaceAll(text, " ,", ","), ", ", ","))
	case len(fields) != 5:
		s.reportf(each.at("cron"), `cron must be five fields (minute, hour, day, month and weekday) as in "0 3 * * *", not %s`, show(each.Cron))
	default:
		fields[4] = seventhDay.ReplaceAllString(fields[4], "${1}6")
		if parsed, err := cronFields.Parse(strings.Join(fields, " ")); err != nil {
			problem, _, _ := strings.Cut(err.Error(), ": strconv.")
			s.reportf(each.at("cron"), "cron %s is not valid: %s", show(each.Cron), problem)
		} else if isNeverDue(parsed) {
			s.reportf(each.at("cron"), neverDue, show(each.Cron))
		}
	}
}

func englishCron(s *subject, each scheduled, text string) {
	if !englishForm().MatchString(text) {
		s.reportf(each.at("cron"), `cron %s is not a form that Scheduler accepts; write it like "every 1 minutes", "every 2 hours", `+
			`"every day 23:59", "1st monday of month 09:00" or "0 3 * * *"`, show(each.Cron))
		return
	}
	if m := datesForm.FindStringSubmatch(text); m != nil {
		// "of month" and "of quarter" do not parse. They include January, which has every day.
		parsed, err := cronFields.Parse("0 0 " + m[1] + " " + monthName.ReplaceAllString(m[2], "$1") + " *")
		if err == nil && isNeverDue(parsed) {
			s.reportf(each.at("cron"), neverDue, show(each.Cron))
		}
	}
}

// isNeverDue reports whether the schedule never fires.
// It searches from the start of a leap year, so the result does not depend on today's date.
func isNeverDue(parsed cron.Schedule) bool {
	return parsed.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero()
}

// zonePlaces maps a time zone abbreviation to the location that users usually mean by it.
var zonePlaces = map[string]string{
	"EST": "America/New_York", "EDT": "America/New_York", "EST5EDT": "America/New_York",
	"CST": "America/Chicago", "CDT": "America/Chicago", "CST6CDT": "America/Chicago",
	"MST": "America/Denver", "MDT": "America/Denver", "MST7MDT": "America/Denver",
	"PST": "America/Los_Angeles", "PDT": "America/Los_Angeles", "PST8PDT": "America/Los_Angeles",
	"HST": "Pacific/Honolulu", "GMT": "Europe/London", "BST": "Europe/London", "WET": "Europe/Lisbon",
	"CET": "Europe/Paris", "CEST": "Europe/Paris", "MET": "Europe/Paris", "EET": "Europe/Athens",
	"IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "KST": "Asia/Seoul", "AEST": "Australia/Sydney",
}

func scheduleTimeZone(s *subject, each scheduled) {
	zone, where := each.TimeZone, each.at("timeZone")
	known := schedule.IsUTC(zone) || s.zoneIsKnown.of(zone, func() bool {
		_, err := time.LoadLocation(zone)
		return err == nil && zone != "Local"
	})
	switch place := zonePlaces[strings.ToUpper(zone)]; {
	case !known:
		s.reportf(where, "timeZone must be a name in the tz database, such as %q, not %s", cmp.Or(place, "Europe/Paris"), show(zone))
	case place != "":
		s.reportAs(levelWarning, where,
			"timeZone %s is an abbreviation, which may not follow your daylight saving time; name a place, such as %q",
			show(zone), place)
	}
}
