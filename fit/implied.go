package fit

import (
	"slices"
	"strings"

	"drover/cluster"
)

// Implied explains a constraint that Nomad adds to a job when it is submitted, and
// that the job's file does not show.
type Implied struct {
	Block  string // what in the job caused it: "its vault block"
	Needs  string // what a node must have: "Vault"
	Advice string
}

// ImpliedBy finds the block of a group for which Nomad added a constraint. Nomad does
// not mark these, so it goes by the forms that Nomad writes.
func ImpliedBy(group *cluster.Group, c cluster.Constraint) (Implied, bool) {
	attribute, isAttribute := strings.CutPrefix(strings.TrimSuffix(c.Left, "}"), "${attr.")
	if !isAttribute {
		return Implied{}, false
	}
	product, _, _ := strings.Cut(attribute, ".")
	isVersion := strings.HasSuffix(attribute, ".version") && c.Operand == "semver"
	switch {
	case product == "consul" && isVersion && slices.Contains(impliedConsulVersions, c.Right):
		return impliedByConsulService(group, c)
	case product == "consul" && strings.HasSuffix(attribute, ".grpc") && c.Operand == ">":
		return Implied{Block: "its connect block", Needs: "Consul with gRPC", Advice: "set ports.grpc in a node's Consul agent"}, true
	case product == "vault" && isVersion && slices.Contains(impliedVaultVersions, c.Right):
		return impliedByVaultBlock(group)
	case strings.HasPrefix(attribute, "plugins.cni.version.") && group.NetworkMode == "bridge":
		advice := `install the CNI plugins in a client's cni_path and restart it, or use mode = "host"`
		return Implied{Block: `its network mode "bridge"`, Needs: "CNI plugins", Advice: advice}, true
	case strings.HasPrefix(attribute, "plugins.secrets.") && c.Operand == "is_set":
		provider := strings.TrimSuffix(strings.TrimPrefix(attribute, "plugins.secrets."), ".version")
		advice := "install the secrets plugin " + provider + " on a client, or correct the provider"
		return Implied{Block: "its secret block", Needs: "secrets plugin " + provider, Advice: advice}, true
	case attribute == "nomad.service_discovery" && len(group.Services) > 0:
		advice := "turn nomad_service_discovery on in a client's configuration"
		return Implied{Block: `its service block with provider = "nomad"`, Needs: "Nomad service discovery", Advice: advice}, true
	case attribute == "os.signals" && c.Operand == "set_contains":
		advice := "correct the kill_signal or change_signal, which must be one that the node's system has"
		return Implied{Block: "its kill_signal or change_signal", Needs: "signal " + c.Right, Advice: advice}, true
	}
	return Implied{}, false
}

// The versions that some release of Nomad asks for.
var (
	impliedConsulVersions = []string{">= 1.7.0", ">= 1.8.0", ">= 1.8.0-beta1", ">= 1.11.2"}
	impliedVaultVersions  = []string{">= 0.6.1", ">= 1.11.0"}
)

func impliedByConsulService(group *cluster.Group, c cluster.Constraint) (Implied, bool) {
	for _, service := range group.Services {
		if service.IsConsul {
			return Implied{
				Block:  "its service block " + service.Name + ", whose provider is Consul unless it names another",
				Needs:  "Consul " + c.Right,
				Advice: `set provider = "nomad" in the service block, or run Consul ` + c.Right + " on a node",
			}, true
		}
	}
	return Implied{}, false
}

func impliedByVaultBlock(group *cluster.Group) (Implied, bool) {
	for _, task := range group.Tasks {
		if task.UsesVault {
			return Implied{
				Block:  "the vault block of task " + task.Name,
				Needs:  "Vault",
				Advice: "enable vault in a client's configuration and see that it answers there, or remove the vault block",
			}, true
		}
	}
	return Implied{}, false
}
