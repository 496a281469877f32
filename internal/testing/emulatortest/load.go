package emulatortest

import (
	"fmt"
	"strconv"
	"time"
)

// maxLoad keeps the counts of a long script far from overflowing.
const maxLoad = 1_000_000

func setLoad(in *invocation) error {
	args, err := in.parse(nil, "ID PER-SECOND")
	if err != nil {
		return err
	}
	perSecond, err := parseUpTo(args[1], maxLoad)
	if err != nil {
		return err
	}
	in.emulator.SetLoad(args[0], perSecond)
	return nil
}

func setErrors(in *invocation) error {
	args, err := in.parse(nil, "PART PERCENT")
	if err != nil {
		return err
	}
	percent, err := parseUpTo(args[1], 100)
	if err != nil {
		return err
	}
	in.emulator.SetErrors(args[0], percent)
	return nil
}

func parseUpTo(text string, limit int) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	inRange := n >= 0 && n <= float64(limit)
	if err != nil || !inRange {
		return 0, fmt.Errorf("%q is not a number from 0 to %d", text, limit)
	}
	return n, nil
}

func setLatency(in *invocation) error {
	args, err := in.parse(nil, "PART DURATION")
	if err != nil {
		return err
	}
	latency, err := time.ParseDuration(args[1])
	if err != nil {
		return err
	}
	in.emulator.SetLatency(args[0], latency)
	return nil
}

func setLag(in *invocation) error {
	args, err := in.parse(nil, "DURATION")
	if err != nil {
		return err
	}
	lag, err := time.ParseDuration(args[0])
	if err != nil {
		return err
	}
	in.emulator.SetLag(lag)
	return nil
}

func addError(in *invocation) error {
	args, err := in.parse(nil, "SERVICE")
	if err != nil {
		return err
	}
	service, err := in.resolve(args[0], []*kind{services})
	if err != nil {
		return err
	}
	return in.emulator.AddError(service.name)
}
