version: 2
project_name: pantheon

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # Help without text/template lets the linker drop unused methods, which is 3 MB.
    tags: [urfave_cli_no_template]
    ldflags:
      - -s -w
      - -X github.com/pantheon/pantheon/internal/sys/version.number=v{{ .Version }}
      - -X github.com/pantheon/pantheon/internal/sys/version.commit={{ .FullCommit }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, docs/*.md]

checksum:
  name_template: checksums.txt

changelog:
  use: git
