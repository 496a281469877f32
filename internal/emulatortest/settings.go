package emulatortest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/types/known/durationpb"
)

// A draft is a service being edited, and the container that flags apply to.
type draft struct {
	*runpb.Service
	container *runpb.Container
}

// A setting is a flag of gcloud that changes a service.
type setting struct {
	apply       func(draft, string) error
	serviceOnly bool // it makes no revision
}

func settings() map[string]setting {
	return map[string]setting{
		"image":           {apply: text(func(d draft, v string) { d.container.Image = v })},
		"cpu":             {apply: text(func(d draft, v string) { d.container.Resources.Limits["cpu"] = v })},
		"memory":          {apply: text(func(d draft, v string) { d.container.Resources.Limits["memory"] = v })},
		"service-account": {apply: text(func(d draft, v string) { d.Template.ServiceAccount = v })},
		"key":             {apply: text(func(d draft, v string) { d.Template.EncryptionKey = v })},
		"vpc-connector":   {apply: text(func(d draft, v string) { d.Template.VpcAccess = &runpb.VpcAccess{Connector: v} })},
		"remove-env-vars": {apply: text(draft.removeEnv)},
		"update-env-vars": {apply: pairs(draft.setEnvValue)},
		"update-secrets":  {apply: pairs(draft.setEnvSecret)},
		"labels":          {apply: pairs(draft.setLabel)},
		"timeout":         {apply: number(func(d draft, n int32) { d.Template.Timeout = durationpb.New(time.Duration(n) * time.Second) })},
		"concurrency":     {apply: number(func(d draft, n int32) { d.Template.MaxInstanceRequestConcurrency = n })},
		"min-instances":   {apply: number(func(d draft, n int32) { present(&d.Template.Scaling).MinInstanceCount = n })},
		"max-instances":   {apply: number(func(d draft, n int32) { present(&d.Template.Scaling).MaxInstanceCount = n })},
		"min":             {apply: number(func(d draft, n int32) { present(&d.Scaling).MinInstanceCount = n }), serviceOnly: true},
		"max":             {apply: number(func(d draft, n int32) { present(&d.Scaling).MaxInstanceCount = n }), serviceOnly: true},
		"ingress":         {apply: draft.setIngress, serviceOnly: true},
	}
}

func text(set func(draft, string)) func(draft, string) error {
	return func(d draft, value string) error {
		set(d, value)
		return nil
	}
}

func number(set func(draft, int32)) func(draft, string) error {
	return func(d draft, value string) error {
		n, err := strconv.ParseInt(value, 10, 32)
		set(d, int32(n))
		return err
	}
}

func pairs(set func(d draft, key, value string)) func(draft, string) error {
	return func(d draft, list string) error {
		return eachPair(list, func(key, value string) error {
			set(d, key, value)
			return nil
		})
	}
}

// eachPair goes through a list of the form KEY=VALUE,... in order.
func eachPair(list string, visit func(key, value string) error) error {
	for pair := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("%q is not KEY=VALUE", pair)
		}
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}

// present gives the message in a field, which it first makes if there is none.
func present[T any](field **T) *T {
	*field = cmp.Or(*field, new(T))
	return *field
}

func (d draft) removeEnv(names string) {
	d.container.Env = slices.DeleteFunc(d.container.Env, func(env *runpb.EnvVar) bool { return slices.Contains(strings.Split(names, ","), env.Name) })
}

func (d draft) env(name string) *runpb.EnvVar {
	i := slices.IndexFunc(d.container.Env, func(env *runpb.EnvVar) bool { return env.Name == name })
	if i < 0 {
		i, d.container.Env = len(d.container.Env), append(d.container.Env, &runpb.EnvVar{Name: name})
	}
	return d.container.Env[i]
}

func (d draft) setEnvValue(name, value string) {
	d.env(name).Values = &runpb.EnvVar_Value{Value: value}
}

func (d draft) setEnvSecret(name, reference string) {
	secret, version, _ := strings.Cut(reference, ":")
	d.env(name).Values = &runpb.EnvVar_ValueSource{ValueSource: &runpb.EnvVarSource{
		SecretKeyRef: &runpb.SecretKeySelector{Secret: secret, Version: version},
	}}
}

// setLabel writes to both levels, as gcloud and the console do.
func (d draft) setLabel(key, value string) {
	setLabel(&d.Labels, key, value)
	setLabel(&d.Template.Labels, key, value)
}

func (d draft) setIngress(name string) error {
	ingress, ok := map[string]runpb.IngressTraffic{
		"all":                               runpb.IngressTraffic_INGRESS_TRAFFIC_ALL,
		"internal":                          runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_ONLY,
		"internal-and-cloud-load-balancing": runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER,
	}[name]
	if !ok {
		return errors.New("must be all, internal or internal-and-cloud-load-balancing")
	}
	d.Ingress = ingress
	return nil
}
