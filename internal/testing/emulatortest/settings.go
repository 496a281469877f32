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
	service   *runpb.Service
	container *runpb.Container
}

// A setting applies the value of one flag of gcloud.
type setting func(draft, string) error

// templateSettings returns the flags that change the template, and so create a revision.
func templateSettings() map[string]setting {
	return map[string]setting{
		"image":           text(func(d draft, v string) { d.container.Image = v }),
		"cpu":             text(func(d draft, v string) { d.container.Resources.Limits["cpu"] = v }),
		"memory":          text(func(d draft, v string) { d.container.Resources.Limits["memory"] = v }),
		"service-account": text(func(d draft, v string) { d.service.Template.ServiceAccount = v }),
		"key":             text(func(d draft, v string) { d.service.Template.EncryptionKey = v }),
		"vpc-connector":   text(func(d draft, v string) { d.service.Template.VpcAccess = &runpb.VpcAccess{Connector: v} }),
		"remove-env-vars": text(draft.removeEnv),
		"update-env-vars": pairs(draft.setEnvValue),
		"update-secrets":  pairs(draft.setEnvSecret),
		"labels":          pairs(draft.setLabel),
		"timeout":         number(func(d draft, n int32) { d.service.Template.Timeout = durationpb.New(time.Duration(n) * time.Second) }),
		"concurrency":     number(func(d draft, n int32) { d.service.Template.MaxInstanceRequestConcurrency = n }),
		"max-instances":   number(func(d draft, n int32) { ensure(&d.service.Template.Scaling).MaxInstanceCount = n }),
	}
}

// settings returns templateSettings plus the flags that change only the service.
func settings() map[string]setting {
	all := templateSettings()
	all["max"] = number(func(d draft, n int32) { ensure(&d.service.Scaling).MaxInstanceCount = n })
	all["ingress"] = draft.setIngress
	return all
}

func text(set func(draft, string)) setting {
	return func(d draft, value string) error {
		set(d, value)
		return nil
	}
}

func number(set func(draft, int32)) setting {
	return func(d draft, value string) error {
		n, err := strconv.ParseInt(value, 10, 32)
		if err != nil {
			return err
		}
		set(d, int32(n))
		return nil
	}
}

func pairs(set func(d draft, key, value string)) setting {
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

// ensure returns *field, allocating it first if it is nil.
func ensure[T any](field **T) *T {
	*field = cmp.Or(*field, new(T))
	return *field
}

func (d draft) removeEnv(names string) {
	removed := strings.Split(names, ",")
	d.container.Env = slices.DeleteFunc(d.container.Env, func(env *runpb.EnvVar) bool { return slices.Contains(removed, env.Name) })
}

// ensureEnv returns the named environment variable, adding it first if it does not exist.
func (d draft) ensureEnv(name string) *runpb.EnvVar {
	i := slices.IndexFunc(d.container.Env, func(env *runpb.EnvVar) bool { return env.Name == name })
	if i < 0 {
		i = len(d.container.Env)
		d.container.Env = append(d.container.Env, &runpb.EnvVar{Name: name})
	}
	return d.container.Env[i]
}

func (d draft) setEnvValue(name, value string) {
	d.ensureEnv(name).Values = &runpb.EnvVar_Value{Value: value}
}

func (d draft) setEnvSecret(name, reference string) {
	secret, version, _ := strings.Cut(reference, ":")
	d.ensureEnv(name).Values = &runpb.EnvVar_ValueSource{ValueSource: &runpb.EnvVarSource{
		SecretKeyRef: &runpb.SecretKeySelector{Secret: secret, Version: version},
	}}
}

// setLabel sets the label on both the service and its template, as gcloud and the console do.
func (d draft) setLabel(key, value string) {
	setLabel(&d.service.Labels, key, value)
	setLabel(&d.service.Template.Labels, key, value)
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
	d.service.Ingress = ingress
	return nil
}
