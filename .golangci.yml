version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - errorlint
    - lll
    - misspell
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: _test\.go
        linters: [lll]
      # Their signatures are those of interfaces that are matched at run time.
      - path: lang/dist/
        linters: [unparam]
        text: '\.(ends|affine) - '
