# Runs drover's recorder in the cluster that it watches. First store its secrets:
#
#   nomad var put nomad/jobs/drover-record token=SECRET webhook=URL
#
# It goes down with that cluster, so also have Prometheus alert when it is absent.

variable "address" {
  description = "Nomad's address, as the task reaches it"
  default     = "http://127.0.0.1:4646"
}

variable "binary" {
  description = "drover's path on the nodes"
  default     = "/usr/bin/drover"
}

variable "driver" {
  default = "exec"
}

job "drover-record" {
  datacenters = ["*"]

  group "recorder" {
    # The history follows the allocation. Use a host volume to outlast a lost node.
    ephemeral_disk {
      size    = 1300
      sticky  = true
      migrate = true
    }

    network {
      port "metrics" {}
    }

    service {
      name     = "drover-record"
      provider = "nomad"
      port     = "metrics"

      check {
        type     = "tcp"
        interval = "10s"
        timeout  = "2s"
      }
    }

    restart {
      mode = "delay"
    }

    task "drover" {
      driver = var.driver

      config {
        command = var.binary
        args = [
          "record",
          "-address", var.address,
          # Nomad sets NOMAD_NAMESPACE to the job's own.
          "-namespace", "*",
          "-history", "${NOMAD_ALLOC_DIR}/data/history",
          "-metrics", "${NOMAD_ADDR_metrics}",
        ]
      }

      template {
        destination = "secrets/env"
        env         = true
        data        = <<-END
          {{ with nomadVar "nomad/jobs/drover-record" }}
          {{ with .token }}NOMAD_TOKEN={{ .Value | toJSON }}{{ end }}
          {{ with .webhook }}DROVER_WEBHOOK={{ .Value | toJSON }}{{ end }}
          {{ end }}
        END
      }

      resources {
        cpu    = 200
        memory = 512
      }
    }
  }
}
