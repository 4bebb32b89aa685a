PYTHON ?= python3
VENV := .venv
# tox needs the newest Python too, and pyenv's shims hide every version but the chosen one.
export PATH := $(PATH)$(addprefix :,$(lastword $(wildcard $(HOME)/.pyenv/versions/3.13*/bin)))

.PHONY: run test test-windows chromium

# The suite on the reference transforms. ARGS='-k fuse_gemm' passes options to pytest.
run: $(VENV)/installed
	$(VENV)/bin/pytest $(ARGS)

# Everything that CI checks. ARGS='-e lint' passes options to tox.
test: $(VENV)/tox-installed chromium
	$(VENV)/bin/tox run-parallel --parallel=2 --parallel-no-spinner $(ARGS)

# The harness's tests and a part of the suite on Windows' Python, under Wine. It needs wine and
# micromamba, and is too slow for CI. ARGS='tests/files' runs pytest with those instead.
test-windows:
	PYTHON=$(PYTHON) scripts/test_windows.sh $(ARGS)

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --editable .
	touch $@

$(VENV)/tox-installed: | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet 'tox>=4.30'
	touch $@

# The HTML report is tested in a browser.
chromium:
	@if command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium >/dev/null; \
	else echo "chromium is not on PATH, so the browser tests will be skipped"; fi
