PYTHON ?= python3
REAL ?= ../shared/real
export CHROMIUM ?= chromium
BIN := .venv/bin
# The compiled code checks no bounds unless asked, and the tests ask. They keep that build apart.
CHECKED := NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/.venv/checked-cache

.PHONY: demo test lint bench model constraints browser

demo: .venv/.plain
	$(BIN)/rigside demo --seconds 12

test: .venv/.dev browser
	$(CHECKED) $(BIN)/pytest -n auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev .venv/.bench browser
	$(BIN)/python benchmarks/accuracy.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/taught.py
	$(BIN)/python benchmarks/sensors.py
	$(BIN)/python benchmarks/mounts.py
	$(BIN)/python benchmarks/onsets.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/essays.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/prediction.py
	$(BIN)/python benchmarks/formats.py
	$(BIN)/python benchmarks/throughput.py
	$(BIN)/python benchmarks/latency.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/vaults.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/gait.py
	$(BIN)/python benchmarks/takes.py
	$(BIN)/python benchmarks/streams.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/postures.py
	$(BIN)/python benchmarks/repetitions.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/cameras.py
	$(BIN)/python benchmarks/folders.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/lessons.py
	$(BIN)/python benchmarks/reactions.py
	$(BIN)/python benchmarks/page.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/history.py

model: .venv/.plain
	$(BIN)/python -m rigside.training.shipped models/rigside_models/pretrained/strike.npz
	$(BIN)/python -m rigside.training.shipped_mounts models/rigside_models/pretrained/mounts.npz
	$(BIN)/python -m rigside.training.shipped_onset models/rigside_models/pretrained/onset.npz
	$(BIN)/python -m rigside.training.vault.shipped models/rigside_models/pretrained/vault.npz
	$(BIN)/python -m rigside.training.gait.shipped $(REAL) models/rigside_models/pretrained/gait.npz
	$(BIN)/python -m rigside.training.posture.shipped $(REAL) models/rigside_models/pretrained/posture.npz

constraints: .venv/.dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --upgrade --output-file constraints.txt

# Only root on Debian can install it. Elsewhere the page's tests skip without it, unless CI is set.
browser:
	@command -v "$$CHROMIUM" >/dev/null || { [ "$$(id -u)" = 0 ] && grep -qsx ID=debian /etc/os-release \
		&& apt-get update -qq \
		&& DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
			chromium fonts-dejavu-core iproute2; } \
		|| echo "To test the page, install chromium, or set CHROMIUM to the path of Chromium or Chrome."

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.plain: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@ .venv/.plain
