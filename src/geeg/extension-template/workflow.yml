name: Proofs

on: [push, pull_request]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      # geeg is not on PyPI. This is where pip gets it, as in git+https://HOST/OWNER/geeg@COMMIT.
      GEEG_SOURCE: ${{ vars.GEEG_SOURCE || 'WHERE_FROM' }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: pip install "geeg @ ${GEEG_SOURCE:?set this repository variable to the git URL of geeg}" pytest --editable .
      - name: Keep the proof cache between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/geeg
          key: geeg-${{ runner.os }}-${{ github.sha }}
          restore-keys: geeg-${{ runner.os }}-
      - name: Verify
        run: geeg verify geeg_starter --junit reports/proofs.xml --html reports/proofs.html --traces reports/traces
      - name: Test
        run: pytest --junitxml reports/tests.xml
      - name: Keep the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: reports
          path: reports
