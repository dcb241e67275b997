package nodeagent

import (
	"context"

	"devk/pkg/internal/nodeagent/access"
	"devk/pkg/internal/nodeagent/api"
	"devk/pkg/internal/nodeagent/endpoint"
	"devk/pkg/internal/nodeagent/ingressdns"
	"devk/pkg/internal/nodeagent/loadbalancer"
	"devk/pkg/internal/nodeagent/nginx"
	"devk/pkg/internal/nodeagent/pace"
	"devk/pkg/internal/nodeagent/policy"
	"devk/pkg/internal/nodeagent/servicenames"
	"devk/pkg/internal/nodeagent/sleep"
	"devk/pkg/internal/nodeagent/spec"
	"devk/pkg/internal/nodeagent/volumes"
)

// jobsOf lists what a configuration calls for. A job that is turned off may have to take its work off the node,
// since the node may have been stopped when that happened.
func jobsOf(c spec.Config) (jobs []job) {
	common := spec.Config{Node: c.Node, Address: c.Address, Leader: c.Leader, API: c.API}
	withPool, withPolicies := common, common
	withPool.Pool, withPolicies.Policies = c.Pool, c.Policies
	add := func(wanted bool, next job) {
		if wanted {
			jobs = append(jobs, next)
		}
	}
	add(c.Endpoint != nil, job{"endpoint", spec.Config{Address: c.Address, Endpoint: c.Endpoint}, endpoint.Run})
	withSleep := common
	withSleep.Sleep = c.Sleep
	add(c.Sleep != nil && c.Leads(), job{"sleep", withSleep, sleep.Lead})
	add(c.Sleep != nil && !c.Leads(), job{"sleep", withSleep, sleep.Follow})
	add(c.Paces, job{"pace", common, pace.Run})
	add(c.Leads(), job{"access", common, access.Run})
	add(c.Policies != nil, job{spec.PoliciesJob, withPolicies, policy.Run})
	add(c.Policies == nil, job{"remove-policies", spec.Config{}, func(context.Context, *api.Client, spec.Config) error {
		return policy.Remove()
	}})
	add(c.LoadBalancers && c.Leads(), job{spec.LoadBalancerJob, withPool, loadbalancer.Assign})
	add(c.LoadBalancers, job{"hold-addresses", withPool, loadbalancer.Hold})
	add(!c.LoadBalancers, job{"drop-addresses", withPool, func(_ context.Context, _ *api.Client, config spec.Config) error {
		return loadbalancer.Drop(config)
	}})
	add(c.SharedVolumes, job{"shared-volumes", common, volumes.Run})
	add(c.NginxClass && c.Leads(), job{spec.NginxClassJob, common, nginx.Run})
	add(c.IngressDNS && c.Leads(), job{"ingress-dns", common, ingressdns.Run})
	withDomain := common
	withDomain.ServiceDomain = c.ServiceDomain
	add(c.ServiceDomain != "", job{"service-names", withDomain, servicenames.Run})
	return jobs
}
