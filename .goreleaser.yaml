version: 2
project_name: wholecall

before:
  hooks:
    - mkdir -p deploy/completions
    - sh -c 'for shell in bash zsh fish powershell; do go run ./cmd/wholecall completion $shell > deploy/completions/wholecall.$shell || exit 1; done'

builds:
  - main: ./cmd/wholecall
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/wholecall/wholecall/internal/app/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post: python3 packaging/pack.py "{{ .Path }}" {{ .Os }}/{{ .Arch }} {{ .Version }} dist

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README*
      - docs/*
      - src: deploy/completions/*
        dst: completions

nfpms:
  - formats: [deb]
    maintainer: The wholecall authors
    description: Proxy that delivers LLM tool calls whole and once, or not at all
    license: Apache-2.0
    section: net
    recommends: [ca-certificates]
    contents:
      - src: deploy/wholecall.service
        dst: /usr/lib/systemd/system/wholecall.service
      - src: deploy/wholecall.yaml
        dst: /etc/wholecall/wholecall.yaml
        type: config|noreplace
      - src: deploy/completions/wholecall.bash
        dst: /usr/share/bash-completion/completions/wholecall
      - src: deploy/completions/wholecall.zsh
        dst: /usr/share/zsh/vendor-completions/_wholecall
      - src: deploy/completions/wholecall.fish
        dst: /usr/share/fish/vendor_completions.d/wholecall.fish
      - src: LICENSE
        dst: /usr/share/doc/wholecall/copyright

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/*.whl
    - glob: dist/*.tgz

# The packages are left in dist/; the project has no host to publish them to.
release:
  disable: true
