version: 2
project_name: pantheon

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # .ci/run asks for a quick build: without optimisation, and for this machine from the packages that the tests compiled.
    flags:
      - '{{ if not (isEnvSet "QUICK_GCFLAGS") }}-trimpath{{ else if or (ne .Os .Runtime.Goos) (ne .Arch .Runtime.Goarch) }}{{ .Env.QUICK_GCFLAGS }}{{ end }}'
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

release:
  github: {owner: pantheon, name: pantheon}
  prerelease: auto
  extra_files:
    - glob: .ci/install.sh

# Both are written to dist. They are pushed only with a token for their repositories.
homebrew_casks:
  - description: &description Sets up a team of agents in OpenCode, and proves what each one can do
    homepage: &homepage https://github.com/pantheon/pantheon
    repository: {owner: pantheon, name: homebrew-tap, token: "{{ .Env.TAP_TOKEN }}"}
    skip_upload: &skip '{{ if isEnvSet "TAP_TOKEN" }}auto{{ else }}true{{ end }}'
    hooks:
      post:
        # macOS quarantines a binary that is not signed.
        install: |
          system_command "/usr/bin/xattr", args: ["-dr", "com.apple.quarantine", "#{staged_path}/pantheon"] if OS.mac?

scoops:
  - description: *description
    homepage: *homepage
    license: MIT
    repository: {owner: pantheon, name: scoop-bucket, token: "{{ .Env.TAP_TOKEN }}"}
    skip_upload: *skip

changelog:
  use: git
