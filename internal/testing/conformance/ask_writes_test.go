package conformance

import (
	"fmt"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"
	run "cloud.google.com/go/run/apiv2"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

func askIAMNeedsREST(p *probe) answer {
	p.createService(hello("1"))
	// The policy is written back as it was read, so the service stays private.
	readAndWrite := func(client *run.ServicesClient) error {
		policy, err := client.GetIamPolicy(p.ctx, &iampb.GetIamPolicyRequest{Resource: p.name()})
		if err != nil {
			return err
		}
		return errorOf(client.SetIamPolicy(p.ctx, &iampb.SetIamPolicyRequest{Resource: p.name(), Policy: policy}))
	}
	overGRPC := readAndWrite(p.services)
	if overGRPC == nil {
		return off("a policy was read and written over gRPC")
	}
	p.check(readAndWrite(p.restServices))
	if status.Code(overGRPC) == codes.Unimplemented {
		return on("REST works, and gRPC answered Unimplemented")
	}
	return neither("REST works, and gRPC %s", outcomeOf(overGRPC))
}

// staleEtag creates and then updates the service, and returns the etag from before the update.
func staleEtag(p *probe) string {
	stale := p.createService(hello("1")).GetEtag()
	labelled := hello("1")
	labelled.Labels = changed("first")
	current := p.updateService(labelled).GetEtag()
	p.require(stale != "" && stale != current, "an update did not change the etag")
	return stale
}

func askUnmaskedEtagIgnored(p *probe) answer {
	s := hello("2")
	s.Etag = staleEtag(p)
	_, err := p.tryUpdate(s)
	switch status.Code(err) {
	case codes.Aborted:
		return off("a stale etag answered Aborted")
	case codes.OK:
		return on("a stale etag was accepted")
	}
	return neither("a stale etag %s", outcomeOf(err))
}

// tryMasks sends the service with each mask in turn. It returns the status code of the writes, or Unknown if their
// codes differ, and a description of each result.
func tryMasks(p *probe, s *runpb.Service, masks ...string) (codes.Code, string) {
	var common codes.Code
	var outcomes []string
	for i, mask := range masks {
		_, err := p.tryUpdate(s, strings.Split(mask, ",")...)
		settled(p, p.service)
		code := status.Code(err)
		if i > 0 && code != common {
			common = codes.Unknown
		} else {
			common = code
		}
		outcomes = append(outcomes, fmt.Sprintf("mask %s: %s", mask, code))
	}
	return common, strings.Join(outcomes, "; ")
}

func askMaskedEtagIgnored(p *probe) answer {
	s := hello("2")
	s.Etag = staleEtag(p)
	s.Labels, s.Annotations = changed("second"), changed("second")
	s.Traffic = []*runpb.TrafficTarget{toLatest(100, "stale")}
	if code, seen := tryMasks(p, s, "traffic,etag"); code != codes.Aborted {
		return neither("with a stale etag, %s", seen)
	}
	code, seen := tryMasks(p, s, "labels,etag", "traffic,annotations,etag", "template,etag")
	switch code {
	case codes.Aborted:
		return off("a stale etag answered Aborted under each of four masks")
	case codes.OK:
		return on("a stale etag was accepted under each mask but traffic,etag")
	}
	return neither("with a stale etag, %s", seen)
}

func askMaskedRevisionConflict(p *probe) answer {
	s := hello("1")
	s.Template.Revision = p.id + "-named"
	s.Traffic = pinnedTo(p.createService(s))
	s.Labels, s.Scaling = changed("masked"), &runpb.ServiceScaling{MaxInstanceCount: 2}
	code, seen := tryMasks(p, s, "scaling", "labels", "traffic")
	switch code {
	case codes.OK:
		return off("masks of scaling, labels and traffic were accepted")
	case codes.AlreadyExists:
		return on("masks of scaling, labels and traffic answered AlreadyExists")
	}
	return neither("%s", seen)
}

func askForceLeavesMark(p *probe) answer {
	before := p.createService(hello("1"))
	s := hello("1")
	s.Name = p.name()
	p.check(errorOf(p.services.UpdateService(p.ctx, &runpb.UpdateServiceRequest{Service: s, ForceNewRevision: true})))
	forced := ready(p, p.service)
	switch {
	case forced.GetLatestCreatedRevision() == before.GetLatestCreatedRevision():
		return neither("forceNewRevision made no revision")
	case len(forced.GetTemplate().GetLabels()) > len(before.GetTemplate().GetLabels()):
		return on("the template gained the labels %v", forced.GetTemplate().GetLabels())
	case !proto.Equal(forced.GetTemplate(), before.GetTemplate()):
		return neither("the template became %v", forced.GetTemplate())
	}
	// A hidden nonce can still be detected, because a write that omits it counts as a template change.
	s.Labels = changed("plain")
	if p.updateService(s).GetLatestCreatedRevision() != forced.GetLatestCreatedRevision() {
		return on("no mark reads back, but the same template then made another revision")
	}
	return off("the template stayed as sent")
}

// askHiddenNonce sends the label over v2. gcloud sends it over v1, for which there is no client here.
func askHiddenNonce(p *probe) answer {
	const label, nonce = "client.knative.dev/nonce", "abcdefghij"
	p.createService(hello("1"))
	s := hello("1")
	s.Template.Labels = map[string]string{label: nonce}
	_, err := p.tryUpdate(s)
	if status.Code(err) == codes.InvalidArgument {
		return inconclusive("v2 refuses the label, so only gcloud can set it")
	}
	p.check(err)
	return readsBack("the label", ready(p, p.service).GetTemplate().GetLabels()[label], nonce, "")
}

func askPinnedTagDropped(p *probe) answer {
	revision := p.revision(p.createService(hello("1")).GetLatestReadyRevision())
	_, digest, _ := strings.Cut(first(revision.GetContainers()).GetImage(), "@")
	p.require(digest != "", "the revision's image has no digest")
	s := p.updateService(serviceOf(&runpb.Container{Image: helloImage + "@" + digest}))
	image := strings.Replace(first(s.GetTemplate().GetContainers()).GetImage(), digest, "DIGEST", 1)
	return readsBack("the image", strings.TrimPrefix(image, samples), "hello:latest@DIGEST", "hello@DIGEST")
}

func askOmittedMaxKept(p *probe) answer {
	const maximum = 7 // unlikely to equal a default
	bounded := hello("1")
	bounded.Scaling = &runpb.ServiceScaling{MaxInstanceCount: maximum}
	p.createService(bounded)
	got := p.updateService(hello("2")).GetScaling().GetMaxInstanceCount()
	if got == maximum {
		return on("the maximum stayed %d", got)
	}
	return off("the maximum went from %d to %d", maximum, got)
}

func askOmittedCountKept(p *probe) answer {
	template := p.createStoppedPool()
	unscaled := &runpb.WorkerPool{Name: p.name(), Template: template, Labels: changed("unscaled")}
	p.check(errorOf(p.pools.UpdateWorkerPool(p.ctx, &runpb.UpdateWorkerPoolRequest{WorkerPool: unscaled})))
	scaling := settled(p, p.pool).GetScaling()
	if scaling == nil || scaling.ManualInstanceCount == nil {
		return neither("the pool has no count")
	}
	return readsBack("a count of 0", scaling.GetManualInstanceCount(), 1, 0)
}

func askManualRefusesBounds(p *probe) answer {
	p.createService(hello("1"))
	s := hello("1")
	s.Scaling = &runpb.ServiceScaling{ScalingMode: runpb.ServiceScaling_MANUAL, ManualInstanceCount: new(int32(0))}
	p.startUpdate(s) // This shows that any rejection below is caused by the maximum.
	settled(p, p.service)
	s.Scaling.MaxInstanceCount = 2
	_, err := p.tryUpdate(s)
	if status.Code(err) == codes.InvalidArgument {
		return on("a maximum %s", outcomeOf(err))
	}
	p.check(err)
	if got := settled(p, p.service).GetScaling().GetMaxInstanceCount(); got != 2 {
		return neither("a maximum of 2 was accepted, and reads back as %d", got)
	}
	return off("a maximum was stored beside manual scaling")
}
