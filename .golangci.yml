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
      # Errors are printed whole, and a hint on their later lines is a sentence.
      - path: cmd/bayesrun/
        linters: [staticcheck]
        text: ST1005
      # Documents share this method, and some of them can fail.
      - path: cmd/bayesrun/internal/report/
        linters: [unparam]
        text: '\.print - result 0'
      - path: _test\.go
        linters: [lll]
      # Their signatures are those of interfaces that are matched at run time.
      - path: lang/dist/
        linters: [unparam]
        text: '\.(Ends|Affine) - '
