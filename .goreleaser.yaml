version: 2
project_name: runcue

builds:
  - main: ./cmd/runcue
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/runcue/runcue/internal/cli.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    name_template: "runcue_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files: [README.md, CHANGELOG.md, CONTRIBUTING.md, docs, examples, schema/*.cue]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  prerelease: auto
  header: |
    CHANGELOG.md, which is in each archive, lists the changes and the upgrade steps.
