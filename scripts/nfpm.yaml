# The .deb and .rpm packages. scripts/release sets the variables.
name: drover
version: ${VERSION}
arch: ${ARCH}
section: admin
maintainer: The drover authors
license: MPL-2.0
description: |-
  Terminal dashboard for HashiCorp Nomad
  drover says what is wrong in a Nomad cluster, why, and what the safe fix is.
umask: 0o022
contents:
  - src: ${BINARY}
    dst: /usr/bin/drover
    expand: true
    file_info: {mode: 0o755}
  - src: cli/completion.bash
    dst: /usr/share/bash-completion/completions/drover
  - src: cli/completion.fish
    dst: /usr/share/fish/vendor_completions.d/drover.fish
  - src: cli/completion.zsh
    dst: /usr/share/zsh/vendor-completions/_drover
    packager: deb
  - src: cli/completion.zsh
    dst: /usr/share/zsh/site-functions/_drover
    packager: rpm
  - src: deploy/drover-record.service
    dst: /usr/lib/systemd/system/drover-record.service
  - src: deploy
    dst: /usr/share/doc/drover/deploy
    type: tree
  - src: LICENSE
    dst: /usr/share/doc/drover/LICENSE
  - src: README.md
    dst: /usr/share/doc/drover/README.md
  - src: docs
    dst: /usr/share/doc/drover/docs
    type: tree
