package conformance

import "cloud.google.com/go/run/apiv2/runpb"

func (p *probe) pool() *runpb.WorkerPool {
	pool, err := p.pools.GetWorkerPool(p.ctx, &runpb.GetWorkerPoolRequest{Name: p.name()})
	p.check(err)
	return pool
}

// createStoppedPool creates a pool without instances and waits until it is ready. It returns the template that it sent.
func (p *probe) createStoppedPool() *runpb.WorkerPoolRevisionTemplate {
	template := &runpb.WorkerPoolRevisionTemplate{Containers: []*runpb.Container{{Image: poolImage}}}
	stopped := &runpb.WorkerPool{Template: template, Scaling: &runpb.WorkerPoolScaling{ManualInstanceCount: new(int32(0))}}
	p.check(errorOf(p.pools.CreateWorkerPool(p.ctx, &runpb.CreateWorkerPoolRequest{
		Parent: p.parent(), WorkerPoolId: p.id, WorkerPool: stopped,
	})))
	ready(p, p.pool)
	return template
}
