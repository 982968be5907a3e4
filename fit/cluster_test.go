package fit

import "drover/cluster"

// testCluster is a cluster that a test may change freely. It starts with nodes c1
// and c2, and the service web with one copy on c1.
type testCluster struct {
	cluster.Status
	nodes       []*cluster.Node
	jobs        []*cluster.Job
	allocs      []*cluster.Alloc
	deployments []*cluster.Deployment

	c1, c2 *cluster.Node
	web    *cluster.Job
	web0   *cluster.Alloc
}

func newTestCluster() *testCluster {
	c := &testCluster{Status: cluster.NewBuilder().Status}
	c.c1 = c.addNode("c1")
	c.c2 = c.addNode("c2")
	c.web = c.addJob("web", 256)
	c.web0 = c.addAlloc(c.web, c.c1)
	return c
}

func (c *testCluster) addNode(name string) *cluster.Node {
	node := &cluster.Node{
		ID: "id-" + name, Name: name, Datacenter: "dc1", Pool: "default",
		Status: cluster.NodeReady, Eligible: true, HasDetails: true,
		Capacity: cluster.Resources{CPU: 4000, MemoryMB: 4096, DiskMB: 10000, Cores: 4},
		Drivers:  []cluster.Driver{{Name: "docker", Detected: true, Healthy: true}, {Name: "qemu"}},
	}
	c.nodes = append(c.nodes, node)
	return node
}

func (c *testCluster) addJob(id string, memoryMB int) *cluster.Job {
	group := &cluster.Group{
		Name:      "app",
		Requested: cluster.Resources{CPU: 100, MemoryMB: memoryMB},
		Tasks:     []cluster.TaskSpec{{Name: "main", Driver: "docker"}},
	}
	job := &cluster.Job{
		Namespace: "default", ID: id, Type: cluster.ServiceJob, Datacenters: []string{"dc*"}, NodePool: "default",
		Spec: &cluster.JobSpec{Groups: []*cluster.Group{group}},
	}
	c.jobs = append(c.jobs, job)
	return job
}

func groupOf(job *cluster.Job) *cluster.Group { return job.Spec.Groups[0] }

func (c *testCluster) addAlloc(job *cluster.Job, node *cluster.Node) *cluster.Alloc {
	a := &cluster.Alloc{
		ID: job.ID + "-on-" + node.Name, Name: job.ID + ".app[0]",
		Namespace: job.Namespace, JobID: job.ID, JobType: job.Type, Group: "app", NodeID: node.ID,
		DesiredStatus: cluster.DesiredRun, ClientStatus: cluster.ClientRunning, TasksKnown: true, Resources: groupOf(job).Requested,
	}
	c.allocs = append(c.allocs, a)
	return a
}

func (c *testCluster) snapshot() *cluster.Snapshot {
	b := cluster.NewBuilder()
	b.Status = c.Status
	for _, node := range c.nodes {
		b.PutNode(node)
	}
	for _, job := range c.jobs {
		b.PutJob(job)
	}
	for _, a := range c.allocs {
		b.PutAlloc(a)
	}
	for _, d := range c.deployments {
		b.PutDeployment(d)
	}
	return b.Snapshot()
}
