//go:build stack

package stack_test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

const vaultAddr = "http://127.0.0.1:8200"

const useVaultHCL = `vault {
  enabled = true
  address = "` + vaultAddr + `"
}
`

// startVault starts a Vault that trusts Nomad's workload identities and holds secret/app,
// and a client that uses it. Its storage is a folder, so that it can be sealed.
func (s *scene) startVault() (unsealKey string) {
	s.t.Helper()
	config := s.writeFile("vault.hcl", fmt.Sprintf(`disable_mlock = true
storage "file" { path = "%s/vault" }
listener "tcp" {
  address     = "127.0.0.1:8200"
  tls_disable = true
}`, s.Dir))
	s.env = append(s.env, "VAULT_ADDR="+vaultAddr)
	const answersSealed = "vault status; [ $? = 2 ]"
	s.startDaemon("vault", answersSealed, os.Getenv("DROVER_VAULT"), "server", "-config", config)

	var keys struct {
		Unseal []string `json:"unseal_keys_b64"`
		Root   string   `json:"root_token"`
	}
	harness.Must(s.t, json.Unmarshal([]byte(s.shell("vault operator init -key-shares 1 -key-threshold 1 -format json")), &keys))
	s.env = append(s.env, "VAULT_TOKEN="+keys.Root)
	s.shell("vault operator unseal " + keys.Unseal[0])
	s.shell(`set -e
vault secrets enable -path secret kv
vault kv put secret/app password=one
echo 'path "secret/app" { capabilities = ["read"] }' | vault policy write app -
vault auth enable -path jwt-nomad jwt
vault write auth/jwt-nomad/config jwks_url="$NOMAD_ADDR/.well-known/jwks.json" default_role=app
vault write auth/jwt-nomad/role/app role_type=jwt bound_audiences=vault.io user_claim=nomad_job_id token_policies=app token_period=30m`)

	s.addClients(1, useVaultHCL+`client {
  options = { "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul" }
}`)
	return keys.Unseal[0]
}

func readsSecret(name, path string) sandbox.Job {
	return sandbox.Job{
		Name:       name,
		Template:   `{{ with secret "` + path + `" }}{{ .Data.password }}{{ end }}`,
		Reschedule: &api.ReschedulePolicy{Delay: new(5 * time.Second), DelayFunction: new("constant"), Unlimited: new(true)},
		Edit: func(j *api.Job) {
			task := j.TaskGroups[0].Tasks[0]
			task.Vault = &api.Vault{}
			task.Identities = []*api.WorkloadIdentity{{Name: "vault_default", Audience: []string{"vault.io"}, TTL: time.Hour}}
		},
	}
}

func TestVaultSealed(t *testing.T) {
	s := newScene(t, sandbox.Options{ServerHCL: []string{useVaultHCL}})
	unsealKey := s.startVault()

	s.run("a denied secret is the job's fault", func(s *scene) {
		jobs := []sandbox.Job{readsSecret("nosy", "secret/other"), readsSecret("curious", "secret/other")}
		s.Submit(jobs...)
		r := s.await("both jobs to wait", func(r report) bool {
			return r.find(rules.StuckPending, "nosy", "secret/other") != nil && r.find(rules.StuckPending, "curious", "secret/other") != nil
		})
		if r.find(rules.DependencyDown) != nil {
			s.t.Error("Vault is blamed")
		}
		s.expectFix(r.find(rules.StuckPending, "nosy"), "lets the task read it")
		s.shell(`vault kv put secret/other password=two &&
echo 'path "secret/*" { capabilities = ["read"] }' | vault policy write app -`)
		for _, job := range jobs {
			s.AwaitDeployed(job)
		}
		s.awaitClear(rules.StuckPending)
	})

	s.run("sealed", func(s *scene) {
		jobs := []sandbox.Job{readsSecret("api", "secret/app"), readsSecret("shop", "secret/app"), readsSecret("mail", "secret/app")}
		s.Deploy(jobs[:2]...)
		s.shell("vault operator seal")
		for _, job := range jobs[:2] {
			s.shell("nomad alloc stop -detach " + s.Allocs(job)[0].ID)
		}
		s.Submit(jobs[2])
		f := s.awaitOnlyProblem(rules.DependencyDown, "Vault is sealed", "3 jobs")

		s.shell(s.fixCommand(f, "vault operator unseal") + " " + unsealKey)
		for _, job := range jobs {
			s.AwaitRunning(job, 1)
		}
		s.awaitClear(rules.DependencyDown)
	})
}
